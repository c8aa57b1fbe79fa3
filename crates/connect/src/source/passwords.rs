//! Takes passwords out of text that may hold a connection string, or a statement that sets one.

const HIDDEN: &str = "***";

/// It errs towards hiding too much, because people do not always encode a password's `@`, quotes and blanks.
pub fn hide_passwords(text: &str) -> String {
    let mut text = text.to_owned();
    let in_url = text.find("://").and_then(|scheme| {
        let start = scheme + 3 + text[scheme + 3..].find(':')? + 1;
        Some(start..start + text[start..].rfind('@')?)
    });
    if let Some(password) = in_url {
        text.replace_range(password, HIDDEN);
    }
    if let Some(parameter) = ["?password=", "&password=", " password="].iter().filter_map(|key| text.find(key)).min() {
        text.replace_range(parameter + "?password=".len().., HIDDEN);
    }
    let lower = text.to_ascii_lowercase();
    let mut ends = lower.match_indices("password").map(|(start, word)| start + word.len());
    if let Some(end) =
        ends.find(|end| ["'", "e'", "$"].iter().any(|quote| lower[*end..].trim_start().starts_with(quote)))
    {
        text.replace_range(end.., &format!(" {HIDDEN}"));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::hide_passwords;

    #[test]
    fn no_spelling_of_a_password_is_left() {
        for (given, shown) in [
            ("postgres://ann:s3cret@db:5432/shop", "postgres://ann:***@db:5432/shop"),
            ("near \"'postgres://ann:a@b/c d@db/shop'\"", "near \"'postgres://ann:***@db/shop'\""),
            ("postgres://db/shop?user=ann&password=a&b", "postgres://db/shop?user=ann&password=***"),
            ("host=db password='a b'", "host=db password=***"),
            ("ALTER USER ann Password\n'a b' LOGIN", "ALTER USER ann Password ***"),
            ("SELECT password FROM t WHERE a = 'b'", "SELECT password FROM t WHERE a = 'b'"),
            ("postgres://ann@db:5432/shop", "postgres://ann@db:5432/shop"),
        ] {
            assert_eq!(hide_passwords(given), shown);
        }
    }
}
