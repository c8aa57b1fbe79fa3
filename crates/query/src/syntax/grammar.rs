//! `sqlparser`'s PostgreSQL dialect, corrected where it groups an expression otherwise than PostgreSQL does.
//!
//! | text | `sqlparser` | PostgreSQL, and here |
//! |---|---|---|
//! | `a IS DISTINCT FROM b OR c` | `a IS DISTINCT FROM (b OR c)` | `(a IS DISTINCT FROM b) OR c` |
//! | `-2 ^ 2` | `-(2 ^ 2)` | `(-2) ^ 2` |
//! | `~ 1 + 2` | `(~ 1) + 2` | `~ (1 + 2)` |
//! | `a ISNULL` | `a AS isnull` | `a IS NULL` |
//! | `a::text COLLATE "C"` | an error | `(a::text) COLLATE "C"` |
//! | `a BETWEEN SYMMETRIC b AND c` | an error | the keyword, as a prefix of `b` |
//!
//! It also leaves out expressions as the names of arguments, for which each nested call would be parsed twice.

use std::any::TypeId;
use std::cell::Cell;

use datafusion::sql::sqlparser::ast::{Expr, Ident, UnaryOperator};
use datafusion::sql::sqlparser::dialect::{Dialect, PostgreSqlDialect, Precedence};
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::Token;

use super::depth::keyword_of as keyword;

const STOCK: PostgreSqlDialect = PostgreSqlDialect {};

/// The dialect that all SQL must be parsed with.
#[derive(Debug)]
pub struct Grammar;

thread_local! {
    static STEPS_LEFT: Cell<usize> = const { Cell::new(usize::MAX) };
}

/// How much more parsing some tokens may take. At an error `sqlparser` goes back and reads each construct around it in
/// another way, so that an error inside forty `ARRAY[` would otherwise take for ever to report.
pub struct Patience(usize);

impl Patience {
    pub fn for_tokens(count: usize) -> Self {
        Self(100_000 + 16 * count)
    }

    pub fn spend<T>(&mut self, parse: impl FnOnce() -> Result<T, ParserError>) -> Result<T, ParserError> {
        STEPS_LEFT.set(self.0);
        let parsed = parse();
        self.0 = STEPS_LEFT.replace(usize::MAX);
        if self.0 == 0 { Err(ParserError::RecursionLimitExceeded) } else { parsed }
    }
}

macro_rules! as_stock {
    ($($method:ident($($argument:ident: $type:ty)?) -> $result:ty;)* [$($switch:ident)*]) => {
        $(fn $method(&self, $($argument: $type)?) -> $result { STOCK.$method($($argument)?) })*
        $(fn $switch(&self) -> bool { STOCK.$switch() })*
    };
}

impl Dialect for Grammar {
    as_stock! {
        dialect() -> TypeId;
        identifier_quote_style(identifier: &str) -> Option<char>;
        is_delimited_identifier_start(letter: char) -> bool;
        is_identifier_start(letter: char) -> bool;
        is_identifier_part(letter: char) -> bool;
        is_custom_operator_part(letter: char) -> bool;
        is_reserved_for_identifier(keyword: Keyword) -> bool;
        prec_value(precedence: Precedence) -> u8;
        [
            allow_extract_custom allow_extract_single_quotes supports_array_typedef_with_brackets
            supports_bitwise_shift_operators supports_comma_separated_trim supports_empty_projections
            supports_filter_during_aggregation supports_geometric_types supports_group_by_expr supports_interval_options
            supports_nested_comments supports_notnull_operator supports_numeric_literal_underscores
            supports_string_escape_constant supports_unicode_string_literal
        ]
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        if is_at_word(parser, "isnull") {
            Some(Ok(self.prec_value(Precedence::Is)))
        } else {
            STOCK.get_next_precedence(parser)
        }
    }

    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
        if STEPS_LEFT.replace(STEPS_LEFT.get().saturating_sub(1)) == 0 {
            return Some(Err(ParserError::RecursionLimitExceeded));
        }
        if matches!(keyword(&parser.peek_token_ref().token), Some(Keyword::AND | Keyword::OR)) {
            return Some(parser.expected_ref("an expression", parser.peek_token_ref()));
        }
        if is_at_word(parser, "symmetric") || is_at_word(parser, "asymmetric") {
            let prefix = Ident::new(parser.next_token().to_string());
            let bound = parser.parse_subexpr(self.prec_value(Precedence::Between));
            return Some(bound.map(|bound| Expr::Prefixed { prefix, value: Box::new(bound) }));
        }
        let (op, binds) = match parser.peek_token_ref().token {
            Token::Minus => (UnaryOperator::Minus, Precedence::Caret),
            Token::Plus => (UnaryOperator::Plus, Precedence::Caret),
            Token::Tilde => (UnaryOperator::BitwiseNot, Precedence::PgOther),
            Token::AtSign => (UnaryOperator::PGAbs, Precedence::PgOther),
            Token::PGSquareRoot => (UnaryOperator::PGSquareRoot, Precedence::PgOther),
            Token::PGCubeRoot => (UnaryOperator::PGCubeRoot, Precedence::PgOther),
            _ => return None,
        };
        parser.advance_token();
        Some(parser.parse_subexpr(self.prec_value(binds)).map(|expr| Expr::UnaryOp { op, expr: Box::new(expr) }))
    }

    fn parse_infix(&self, parser: &mut Parser, left: &Expr, precedence: u8) -> Option<Result<Expr, ParserError>> {
        use Keyword::{DISTINCT, FROM, IS, NOT, TO};
        if is_at_word(parser, "similar")
            && !matches!(&parser.peek_nth_token_ref(1).token, Token::Word(word) if word.keyword == TO)
        {
            return Some(similar_part(parser, left));
        }
        if parser.parse_keyword(Keyword::COLLATE) {
            return Some(collated(parser, left));
        }
        let compare = match () {
            () if parser.parse_keywords(&[IS, DISTINCT, FROM]) => Some(Expr::IsDistinctFrom as fn(_, _) -> _),
            () if parser.parse_keywords(&[IS, NOT, DISTINCT, FROM]) => Some(Expr::IsNotDistinctFrom as _),
            () if is_at_word(parser, "isnull") => {
                parser.advance_token();
                None
            }
            () => return None,
        };
        // The operand is only lent, so it must be cloned, and cloning recurses.
        if super::depth::is_too_deep(left) {
            return Some(Err(ParserError::RecursionLimitExceeded));
        }
        let left = Box::new(left.clone());
        Some(match compare {
            Some(compare) => parser.parse_subexpr(precedence).map(|right| compare(left, Box::new(right))),
            None => Ok(Expr::IsNull(left)),
        })
    }
}

fn collated(parser: &mut Parser, text: &Expr) -> Result<Expr, ParserError> {
    if super::depth::is_too_deep(text) {
        return Err(ParserError::RecursionLimitExceeded);
    }
    Ok(Expr::Collate { expr: Box::new(text.clone()), collation: parser.parse_object_name(false)? })
}

/// What is inside `substring(text SIMILAR pattern ESCAPE escape)`, as the older `substring(text FROM pattern FOR escape)`.
fn similar_part(parser: &mut Parser, text: &Expr) -> Result<Expr, ParserError> {
    if super::depth::is_too_deep(text) {
        return Err(ParserError::RecursionLimitExceeded);
    }
    parser.advance_token();
    let substring_from = Some(Box::new(parser.parse_expr()?));
    parser.expect_keyword_is(Keyword::ESCAPE)?;
    let substring_for = Some(Box::new(parser.parse_expr()?));
    Ok(Expr::Substring {
        expr: Box::new(text.clone()),
        substring_from,
        substring_for,
        special: false,
        shorthand: false,
    })
}

fn is_at_word(parser: &Parser, wanted: &str) -> bool {
    let token = &parser.peek_token_ref().token;
    matches!(token, Token::Word(word) if word.quote_style.is_none() && word.value.eq_ignore_ascii_case(wanted))
}
