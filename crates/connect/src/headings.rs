//! Matches a file's names for its columns to the table's.
//!
//! An exact name wins. Otherwise letter case and surrounding blanks do not count, and a blank or a dash is
//! an underscore: `Order Id` names `order_id`.

use tricklehouse_types::{Result, SqlState};

use crate::Field;

/// For each heading, the field that it names.
pub(crate) fn named_fields(headings: &[&str], fields: &[Field]) -> Vec<Option<usize>> {
    let plain = |name: &str| name.trim().to_lowercase().replace([' ', '-'], "_");
    let plain_fields: Vec<_> = fields.iter().map(|field| plain(&field.name)).collect();
    let named = |heading: &&str| {
        fields.iter().position(|field| field.name == *heading).or_else(|| {
            let heading = plain(heading);
            plain_fields.iter().position(|name| *name == heading)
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
                return Err(refuse(format!("the file's column \"{heading}\" is not one of the columns to copy")));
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
