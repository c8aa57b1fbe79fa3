//! Respells tokens where `sqlparser` would read them otherwise than PostgreSQL does.

use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

use super::depth::keyword_of as keyword;

/// No SQL text can spell it.
pub const ALL_FIELDS: &str = "*\0";

/// Takes the sign off the end of an operator, as in `qty<>-1`. PostgreSQL leaves it on only where the operator has a
/// character that standard SQL's have not.
fn split_signs(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    fn signed(token: &Token) -> Option<(Token, &str)> {
        let Token::CustomBinaryOperator(text) = token else { return None };
        let (operator, signs) = text.split_at_checked(text.trim_end_matches(['+', '-']).len().max(1))?;
        let operator = match operator {
            "-" => Token::Minus,
            "<" => Token::Lt,
            ">" => Token::Gt,
            "<=" => Token::LtEq,
            ">=" => Token::GtEq,
            "<>" => Token::Neq,
            "<<" => Token::ShiftLeft,
            ">>" => Token::ShiftRight,
            "->" => Token::Arrow,
            "->>" => Token::LongArrow,
            _ => return None,
        };
        // Two minus signs open a comment.
        (!text.contains("--")).then_some((operator, signs))
    }
    if !tokens.iter().any(|it| signed(&it.token).is_some()) {
        return tokens;
    }
    let mut split = Vec::with_capacity(tokens.len() + 1);
    for token in tokens {
        let Some((operator, signs)) = signed(&token.token) else {
            split.push(token);
            continue;
        };
        let signs = signs.chars().map(|sign| if sign == '-' { Token::Minus } else { Token::Plus });
        split.extend([operator].into_iter().chain(signs).map(|part| TokenWithSpan::new(part, token.span)));
    }
    split
}

/// Spells the query `TABLE t` as `SELECT * FROM t`, since `sqlparser` drops the tokens after it. Leaves out the
/// `ONLY` before a table, as no table has children. Spells the star of `(row).*` as the field [`ALL_FIELDS`].
pub fn spell_out(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    use Keyword::{ALL, AS, DISTINCT, EXCEPT, EXPLAIN, FROM, INTERSECT, JOIN, ONLY, TABLE, UNION};
    let mut tokens = split_signs(tokens);
    for at in 2..tokens.len() {
        if let (Token::Mul, Token::Period, Token::RParen) =
            (&tokens[at].token, &tokens[at - 1].token, &tokens[at - 2].token)
        {
            tokens[at].token = Token::make_word(ALL_FIELDS, Some('"'));
        }
    }
    if !tokens.iter().any(|it| matches!(keyword(&it.token), Some(TABLE | ONLY))) {
        return tokens;
    }
    let is_solid = |it: &&TokenWithSpan| !matches!(it.token, Token::Whitespace(_));
    let mut spelled = Vec::with_capacity(tokens.len());
    for (at, token) in tokens.iter().enumerate() {
        let may_start = |before: &TokenWithSpan| {
            matches!(before.token, Token::SemiColon | Token::LParen | Token::RParen)
                || matches!(keyword(&before.token), Some(ALL | AS | DISTINCT | EXCEPT | EXPLAIN | INTERSECT | UNION))
        };
        let is_query = keyword(&token.token) == Some(TABLE)
            && tokens[..at].iter().rfind(is_solid).is_none_or(may_start)
            && tokens[at + 1..]
                .iter()
                .find(is_solid)
                .and_then(|next| keyword(&next.token))
                .is_some_and(|next| next != FROM);
        let is_idle = keyword(&token.token) == Some(ONLY)
            && tokens[..at]
                .iter()
                .rfind(is_solid)
                .is_some_and(|before| matches!(keyword(&before.token), Some(FROM | JOIN)));
        if is_query {
            let words = [Token::make_keyword("SELECT"), Token::Mul, Token::make_keyword("FROM")];
            spelled.extend(words.map(|word| TokenWithSpan::new(word, token.span)));
        } else if !is_idle {
            spelled.push(token.clone());
        }
    }
    spelled
}
