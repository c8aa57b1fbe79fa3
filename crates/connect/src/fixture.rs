//! Short ways to say fields, options and rows in tests.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use arrow::array::ArrayRef;
use tricklehouse_types::{ColumnReader, Result, SqlType};

use crate::{Batches, CopyOptions, Direction, Field, FileWriter, Files, OptionValue, Target};

pub fn fields(columns: &[(&str, SqlType)]) -> Vec<Field> {
    columns.iter().map(|(name, sql_type)| Field { name: name.to_string(), sql_type: *sql_type }).collect()
}

/// Options spelled as `format=csv header force_null=(a) force_quote=*`.
pub fn options(spelled: &str, direction: Direction, path: Option<&Path>) -> Result<CopyOptions> {
    let value = |text: &str| match text.strip_prefix('(') {
        Some(names) => OptionValue::Columns(names.trim_end_matches(')').split(',').map(Into::into).collect()),
        None if text == "*" => OptionValue::All,
        None => OptionValue::Text(text.into()),
    };
    let option =
        |word: &str| word.split_once('=').map_or((word.into(), None), |(name, text)| (name.into(), Some(value(text))));
    CopyOptions::parse(&spelled.split_terminator(' ').map(option).collect::<Vec<_>>(), direction, path)
}

/// Each row as its cells joined by `|`, with NULL as `null`.
pub fn shown(columns: &[ArrayRef], fields: &[Field]) -> Vec<String> {
    let readers = ColumnReader::all(columns).unwrap();
    let cells = |row| readers.iter().zip(fields).map(move |(reader, field)| field.sql_type.display(&reader.get(row)));
    (0..columns[0].len()).map(|row| cells(row).collect::<Vec<_>>().join("|")).collect()
}

pub fn rows(batches: Batches, fields: &[Field]) -> Result<Vec<String>> {
    Ok(batches.collect::<Result<Vec<_>>>()?.iter().flat_map(|parsed| shown(&parsed.columns, fields)).collect())
}

/// Saves `content` as the file `name`, and copies from it into the table `t`.
pub fn load(name: &str, content: impl AsRef<[u8]>, spelled: &str, fields: &[Field]) -> Result<Vec<String>> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, content).unwrap();
    rows(open(&path, spelled, fields)?, fields)
}

pub fn target(fields: &[Field]) -> Target {
    Target { label: "COPY t".into(), fields: fields.to_vec(), required: Vec::new() }
}

pub fn open(path: &Path, spelled: &str, fields: &[Field]) -> Result<Batches> {
    Ok(Files::find(path, &options(spelled, Direction::From, Some(path))?)?.read(target(fields), Arc::new(|_| Ok(()))))
}

/// The columns that are found in `path`, as `name type`, and then its rows.
pub fn found(path: &Path, spelled: &str) -> Result<Vec<String>> {
    let watcher: crate::Watcher = Arc::new(|_| Ok(()));
    let described =
        Files::find(path, &options(spelled, Direction::From, Some(path))?)?.describe("f", false, &watcher)?;
    let columns: Vec<_> = described.fields().iter().map(|field| format!("{} {}", field.name, field.sql_type)).collect();
    Ok([vec![columns.join(", ")], rows(described.read(watcher), described.fields())?].concat())
}

/// Writes the rows that `text` has in the text format to `path`, and gives them as [`rows`] does.
pub fn save(path: &Path, spelled: &str, text: &str, fields: &[Field]) -> Result<Vec<String>> {
    let input = Box::new(std::io::Cursor::new(text.to_owned()));
    let mut writer = FileWriter::create(path, fields.to_vec(), &options(spelled, Direction::To, Some(path))?)?;
    let mut rows = Vec::new();
    for parsed in crate::read_stream(input, target(fields), &options("", Direction::From, None)?)? {
        let columns = parsed?.columns;
        writer.write(&columns)?;
        rows.extend(shown(&columns, fields));
    }
    writer.finish().map(|()| rows)
}

/// A stream that gives one byte at a time, so that a chunk ends at every place.
pub struct Trickle<R>(pub R);

impl<R: Read> Read for Trickle<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.by_ref().take(1).read(buffer)
    }
}
