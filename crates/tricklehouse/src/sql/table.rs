//! Draws a result in aligned columns, numbers to the right.
//!
//! - Control characters are spelled out, so that data can neither break a line nor command the terminal.

use std::borrow::Cow;
use std::iter::repeat_n;

use unicode_width::UnicodeWidthStr;

use crate::client::Table;

pub fn draw(Table { columns, rows }: &Table) -> String {
    let header: Vec<_> = columns.iter().map(|column| column.name.clone()).collect();
    let mut widths = vec![0; columns.len()];
    for row in rows.iter().chain([&header]) {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = printable(cell).width().max(*width);
        }
    }
    let line = |row: &[String]| {
        let mut line = String::new();
        for ((cell, column), width) in row.iter().zip(columns).zip(&widths) {
            let cell = printable(cell);
            let padding = width - cell.width();
            let before = if column.sql_type.is_number() { padding } else { 0 };
            line.push_str(if line.is_empty() { " " } else { " | " });
            line.extend(repeat_n(' ', before));
            line.push_str(&cell);
            line.extend(repeat_n(' ', padding - before));
        }
        format!("{}\n", line.trim_end())
    };
    let rule = widths.iter().map(|width| "-".repeat(width + 2)).collect::<Vec<_>>().join("+");
    [line(&header), rule + "\n"].into_iter().chain(rows.iter().map(|row| line(row))).collect()
}

fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    let spell = |character: char| {
        if character.is_control() { character.escape_default().to_string() } else { character.into() }
    };
    text.chars().map(spell).collect::<String>().into()
}
