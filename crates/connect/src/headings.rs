//! Matches a file's names for its columns to the table's.
//!
//! An exact name wins. Otherwise letter case and surrounding blanks do not count, and a blank or a dash is
//! an underscore: `Order Id` names `order_id`. Failing that, what parts the words does not count either, so `orderId`
//! names it too.

use std::collections::HashSet;

use tricklehouse_types::{Result, SqlState};

use crate::Field;

pub(crate) fn plain(name: &str) -> String {
    name.trim().to_lowercase().replace(|letter: char| letter.is_whitespace() || letter == '-', "_")
}

/// A name for each column that SQL needs no quotes for, as far as may be. No two are the same.
pub(crate) fn column_names<'a>(headings: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut taken = HashSet::new();
    let name = |(number, heading): (usize, &str)| {
        let mut name = if heading.is_empty() { format!("column{number}") } else { plain(heading) };
        while !taken.insert(name.clone()) {
            name = format!("{name}_{number}");
        }
        name
    };
    (1..).zip(headings).map(name).collect()
}

/// For a format in which a name finds its column. `holder` is what cannot have one twice.
pub(crate) fn refuse_repeats(fields: &[Field], holder: &str) -> Result<()> {
    let mut names = HashSet::new();
    fields.iter().find(|field| !names.insert(&field.name)).map_or(Ok(()), |Field { name, .. }| {
        let error = SqlState::DUPLICATE_COLUMN.error(format!("{holder} cannot have column \"{name}\" twice"));
        Err(error.with_hint("Give one of them another name with AS."))
    })
}

/// Without what parts its words. A leading underscore stays, since `_id` often stands beside `id`.
fn joined(plain: &str) -> String {
    let letters = plain.char_indices().filter(|(at, letter)| *at == 0 || !matches!(letter, '_' | '.' | '/'));
    letters.map(|(_, letter)| letter).collect()
}

/// For each heading, the field that it names.
pub(crate) fn named_fields(headings: &[&str], fields: &[Field]) -> Vec<Option<usize>> {
    let plain_fields: Vec<_> = fields.iter().map(|field| plain(&field.name)).collect();
    let joined_fields: Vec<_> = plain_fields.iter().map(|name| joined(name)).collect();
    let named = |heading: &&str| {
        fields.iter().position(|field| field.name == *heading).or_else(|| {
            let heading = plain(heading);
            plain_fields.iter().position(|name| *name == heading).or_else(|| {
                let heading = joined(&heading);
                let mut alike = (0..fields.len()).filter(|at| joined_fields[*at] == heading);
                alike.next().filter(|_| alike.next().is_none())
            })
        })
    };
    headings.iter().map(named).collect()
}

/// For each field, the position of its heading. Every field needs one, and every heading but the `spare`
/// ones needs a field: nothing is filled in or left out silently.
pub(crate) fn positions(headings: &[&str], fields: &[Field], spare: impl Fn(&str) -> bool) -> Result<Vec<usize>> {
    let refuse = |message: String| {
        let names: Vec<_> = fields.iter().map(|field| field.name.as_str()).collect();
        let detail = format!("The file has ({}); the columns to copy are ({}).", headings.join(", "), names.join(", "));
        SqlState::BAD_COPY_FILE_FORMAT.error(message).with_detail(detail)
    };
    let mut positions = vec![None; fields.len()];
    for (position, (heading, named)) in headings.iter().zip(named_fields(headings, fields)).enumerate() {
        match named {
            Some(field) if positions[field].replace(position).is_some() => {
                return Err(refuse(format!("the file has column \"{}\" twice", fields[field].name)));
            }
            None if !spare(heading) => {
                let error = refuse(format!("the file's column \"{heading}\" is not one of the columns to copy"));
                return Err(error.with_hint("To leave it out: INSERT INTO ... SELECT ... FROM read_file(...)"));
            }
            _ => {}
        }
    }
    let missing = |field: &Field| {
        refuse(format!("the file has no column \"{}\"", field.name))
            .with_hint("Name the columns that it has: COPY table (column, ...) FROM ...")
    };
    positions.iter().zip(fields).map(|(position, field)| position.ok_or_else(|| missing(field))).collect()
}
