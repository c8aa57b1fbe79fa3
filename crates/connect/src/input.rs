//! The one way in for the server's files: finds them, unpacks them, and hands each to its format.
//!
//! - The files of a pattern are read one at a time, in the order of their names, and each may be saved its own way.
//! - A pattern that matches nothing is an error.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use tricklehouse_types::{Result, SqlError, SqlState};

use crate::batch::{Origin, malformed};
use crate::file::io_failure;
use crate::options::{Format, is_gzip, is_pattern};
use crate::tabular::{self, Columns, Inference, Reopen, Source, Style, Styles, Table};
use crate::{Batches, CopyOptions, Field, Target, binary, columnar, delimited, json, xlsx};

const MAX_FILES: usize = 100_000;

/// Is called often, with how many more of the files' bytes have been read. Its error ends the read.
pub type Watcher = Arc<dyn Fn(u64) -> Result<()> + Send + Sync>;

/// The files that a path names, and how to read them.
#[derive(Clone)]
pub struct Files {
    /// Each with its size.
    paths: Arc<[(PathBuf, u64)]>,
    options: CopyOptions,
    alias: Option<&'static str>,
}

/// Files, with the columns that they were found to have.
#[derive(Clone)]
pub struct Described {
    files: Files,
    target: Target,
    styles: Styles,
}

impl Files {
    /// `path` may be a pattern with `*`, `?`, `[…]` and `**`.
    pub fn find(path: &Path, options: &CopyOptions) -> Result<Self> {
        let paths = if is_pattern(path) { matches(path)? } else { vec![path.into()] };
        let sized = |path: PathBuf| match path.metadata().map_err(open_failure(&path))? {
            found if found.is_dir() => {
                Err(SqlState::WRONG_OBJECT_TYPE.error(format!("\"{}\" is a directory", path.display())))
            }
            found => Ok((path, found.len())),
        };
        Ok(Self { paths: paths.into_iter().map(sized).collect::<Result<_>>()?, options: options.clone(), alias: None })
    }

    /// With an `alias`, errors and rejects give that in place of a path.
    pub fn known_as(self, alias: Option<&'static str>) -> Self {
        Self { alias, ..self }
    }

    pub fn bytes(&self) -> u64 {
        self.paths.iter().map(|(_, bytes)| bytes).sum()
    }

    /// Reads them as the columns of `target`.
    pub fn read(&self, target: Target, watcher: Watcher) -> Batches {
        self.read_each(target, None, watcher)
    }

    /// Reads them through, unless the format states its types. `label` begins the context of an error.
    pub fn describe(self, label: &str, all_text: bool, watcher: &Watcher) -> Result<Described> {
        let input = |index| self.input(index, label, watcher);
        let first = input(0);
        let (fields, styles) = match self.options.format {
            Format::Parquet | Format::Arrow if all_text => {
                return Err(SqlError::unsupported("ALL_TEXT in this format"));
            }
            Format::Parquet => (columnar::parquet::describe(first.file()?, &first.origin())?, Vec::new()),
            Format::Arrow => (columnar::ipc::describe(first.stream()?, &first.origin())?, Vec::new()),
            Format::Binary => return Err(SqlError::unsupported("finding the columns of the binary format")),
            _ => {
                let mut inference = Inference::default();
                for input in (0..self.paths.len()).map(input) {
                    if !input.path.is_file() {
                        let message =
                            format!("\"{}\" is not a regular file, so it cannot be read twice", input.path.display());
                        return Err(SqlState::WRONG_OBJECT_TYPE.error(message));
                    }
                    inference.add(input.table(Columns::Unknown)?, &self.options)?;
                }
                inference.finish(all_text)?
            }
        };
        if fields.is_empty() {
            return Err(malformed(format!("file \"{}\" is empty, so it has no columns", first.path.display())));
        }
        Ok(Described { files: self, target: Target { label: label.into(), fields, required: Vec::new() }, styles })
    }

    /// `found` has the styles of files that were described.
    fn read_each(&self, target: Target, found: Option<Styles>, watcher: Watcher) -> Batches {
        let files = self.clone();
        let batches = (0..self.paths.len()).flat_map(move |index| {
            let styles = found.as_ref().map(|styles| styles.get(index).map_or(&[][..], Vec::as_slice));
            let read = files.input(index, &target.label, &watcher).read(&target, styles);
            // A format that is not read from start to end is counted when it is done.
            let is_counted = !matches!(files.options.format, Format::Parquet | Format::Xlsx(_));
            let (watcher, rest) = (Arc::clone(&watcher), if is_counted { 0 } else { files.paths[index].1 });
            let end = std::iter::once_with(move || watcher(rest).err().map(Err)).flatten();
            read.unwrap_or_else(|error| Box::new(std::iter::once(Err(error)))).chain(end)
        });
        Box::new(
            batches.scan(false, |has_failed, batch| (!std::mem::replace(has_failed, batch.is_err())).then_some(batch)),
        )
    }

    fn input(&self, index: usize, label: &str, watcher: &Watcher) -> Input {
        let (path, options) = (self.paths[index].0.clone(), self.options.clone());
        Input { path, alias: self.alias, options, label: label.into(), watcher: Arc::clone(watcher) }
    }
}

impl Described {
    pub fn fields(&self) -> &[Field] {
        &self.target.fields
    }

    pub fn bytes(&self) -> u64 {
        self.files.bytes()
    }

    pub fn read(&self, watcher: Watcher) -> Batches {
        self.files.read_each(self.target.clone(), Some(self.styles.clone()), watcher)
    }
}

/// Hidden files are left out, as in a shell, and so are the locks that Excel keeps beside an open workbook.
fn matches(pattern: &Path) -> Result<Vec<PathBuf>> {
    let pattern = pattern.to_string_lossy();
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let invalid = |error| SqlState::INVALID_PARAMETER_VALUE.error(format!("invalid pattern \"{pattern}\": {error}"));
    let mut paths = Vec::new();
    for found in glob::glob_with(&pattern, options).map_err(invalid)? {
        let path = found.map_err(|error| io_failure(&format!("list \"{}\"", error.path().display()), error.into()))?;
        if path.is_file() && !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"~$")) {
            paths.push(path);
        }
        if paths.len() > MAX_FILES {
            let message = format!("\"{pattern}\" matches more than {MAX_FILES} files");
            return Err(SqlState::PROGRAM_LIMIT_EXCEEDED.error(message));
        }
    }
    if paths.is_empty() {
        return Err(SqlState::UNDEFINED_FILE.error(format!("no file matches \"{pattern}\"")));
    }
    Ok(paths)
}

fn open_failure(path: &Path) -> impl Fn(io::Error) -> SqlError {
    move |error| {
        let error = io_failure(&format!("open file \"{}\" for reading", path.display()), error);
        error.with_hint("The path is on the server. For a file on the client, use psql's \\copy.")
    }
}

/// One file.
struct Input {
    path: PathBuf,
    alias: Option<&'static str>,
    options: CopyOptions,
    label: String,
    watcher: Watcher,
}

impl Input {
    fn read(self, target: &Target, found: Option<&[Option<Style>]>) -> Result<Batches> {
        let fields = target.fields.clone();
        match self.options.format {
            Format::Binary => return binary::read(self.stream()?, self.origin(), fields),
            Format::Parquet => return columnar::parquet::read(self.file()?, self.origin(), fields),
            Format::Arrow => return columnar::ipc::read(self.stream()?, self.origin(), fields),
            Format::Delimited(_) | Format::Json(_) | Format::Xlsx(_) => {}
        }
        let columns = if found.is_some() { Columns::Found } else { Columns::Given };
        let (table, options) = (self.table(columns(&target.fields))?, self.options.clone());
        // Reading ahead is no progress, and a pipe does not allow it.
        let (watcher, may_reopen) = (Arc::clone(&self.watcher), found.is_none() && self.path.is_file());
        let again = Self { watcher: Arc::new(move |_| watcher(0)), ..self };
        let reopen: Reopen = Box::new(move || again.table(Columns::Given(&fields)));
        tabular::read(table, target, &options, found.unwrap_or_default(), may_reopen.then_some(reopen))
    }

    fn table(&self, columns: Columns<'_>) -> Result<Table> {
        // What was described must be opened again just as it was then.
        let given = if let Columns::Given(fields) = columns { Some(fields) } else { None };
        let (source, place) = match &self.options.format {
            Format::Delimited(dialect) => {
                let mut bytes = BufReader::new(self.stream()?);
                let start = bytes.fill_buf().map_err(|error| io_failure("read the data of COPY", error));
                let reader = start.map(|start| Encoding::for_bom(start).is_some()).and_then(|has_mark| {
                    let text = decoded(Box::new(bytes), dialect.encoding, true);
                    delimited::open_file(text, dialect, given, self.options.header, has_mark)
                });
                (reader.map(|reader| Source::Delimited(Box::new(reader))), "line 1")
            }
            Format::Json(encoding) => {
                let reader = json::Reader::new(decoded(self.stream()?, *encoding, true), columns.fields());
                (Ok(Source::Json(Box::new(reader))), "line 1")
            }
            Format::Xlsx(options) => {
                (xlsx::Reader::open(self.file()?, options, given, &self.watcher).map(Source::Sheet), "workbook")
            }
            _ => return Err(SqlError::internal("this format has no cells")),
        };
        let source = source.map_err(|error| self.origin().locate(error, place, None))?;
        Table::open(source, self.origin(), columns, &self.options)
    }

    fn origin(&self) -> Origin {
        Origin { label: self.label.clone(), path: Some(self.alias.map_or_else(|| self.path.clone(), PathBuf::from)) }
    }

    fn file(&self) -> Result<File> {
        File::open(&self.path).map_err(open_failure(&self.path))
    }

    fn stream(&self) -> Result<Box<dyn Read + Send>> {
        let file = Watched(self.file()?, Arc::clone(&self.watcher));
        Ok(if is_gzip(&self.path) { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) })
    }
}

struct Watched(File, Watcher);

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1(count as u64).map(|()| count).map_err(io::Error::other)
    }
}

/// As UTF-8. A file's byte order mark overrides `encoding`.
pub(crate) fn decoded(
    input: Box<dyn Read + Send>,
    encoding: Option<&'static Encoding>,
    is_file: bool,
) -> Box<dyn Read + Send> {
    let mut builder = DecodeReaderBytesBuilder::new();
    builder.encoding(encoding).bom_sniffing(is_file).bom_override(is_file).strip_bom(is_file).utf8_passthru(true);
    Box::new(builder.build(input))
}
