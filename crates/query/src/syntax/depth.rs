//! Keeps a long statement from overflowing the stack, which would end the process.
//!
//! The parser limits nesting, but builds `a OR b OR c …` as a tree as deep as it is long, and such a
//! tree is dropped, cloned and printed by recursion. Two steps make it safe on a stack of 2 MB:
//!
//! 1. [`check_size`], before parsing, bounds the tree so that it can be built and dropped.
//! 2. [`make_shallow`], right after, balances `AND` and `OR` and refuses what is then still too deep.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Expr, Query, SetExpr, Value, Visit, VisitMut, Visitor, VisitorMut,
};
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};
use tricklehouse_types::{Result, SqlError, SqlState};

/// The most operators and keywords on one path from a statement's root.
const MAX_CHAIN: usize = 12_000;
/// The deepest tree that the analyzer and DataFusion are given.
pub const MAX_DEPTH: usize = 200;
/// A chain no longer than this is left as written. A balanced one is always shorter.
const SHORT_CHAIN: usize = 16;

/// The bound on the depth of what stands between one pair of brackets.
#[derive(Default)]
struct Bracket {
    /// Set operators, whose chain goes on past commas.
    sets: usize,
    /// The `AND`s and `OR`s of the current item of a list, and how many `BETWEEN`s still wait for theirs.
    links: usize,
    betweens: usize,
    deepest_term: usize,
    /// The operators of its current term, and the deepest bracket in it.
    operators: usize,
    inner: usize,
    deepest_item: usize,
}

impl Bracket {
    fn end_term(&mut self) {
        self.deepest_term = self.deepest_term.max(self.operators + self.inner);
        (self.operators, self.inner, self.links) = (0, 0, self.links + 1);
    }

    fn end_item(&mut self) {
        *self = Self { sets: self.sets, deepest_item: self.depth() - self.sets, ..Self::default() };
    }

    fn depth(&self) -> usize {
        self.sets + self.deepest_item.max(self.links + self.deepest_term.max(self.operators + self.inner))
    }
}

/// Refuses, with 54001, tokens that could parse to a tree too deep to drop. Lists may be of any length.
pub fn check_size(tokens: &[TokenWithSpan]) -> Result<()> {
    if tokens.len() <= MAX_DEPTH {
        return Ok(());
    }
    let (mut open, mut current, mut last) = (Vec::new(), Bracket::default(), &Token::EOF);
    for token in tokens.iter().filter(|token| !matches!(token.token, Token::Whitespace(_))) {
        let keyword = keyword_of(&token.token);
        let last = std::mem::replace(&mut last, &token.token);
        if nests_uncounted(last, &token.token) {
            current.operators += MAX_CHAIN / MAX_DEPTH;
        }
        match (&token.token, keyword) {
            (Token::LParen | Token::LBracket, _) | (_, Some(Keyword::CASE)) => open.push(std::mem::take(&mut current)),
            (Token::RParen | Token::RBracket, _) | (_, Some(Keyword::END)) => {
                if let Some(outer) = open.pop() {
                    let inner = current.depth().max(outer.inner);
                    current = Bracket { inner, operators: outer.operators + 1, ..outer };
                }
            }
            (Token::SemiColon, _) => (open, current) = Default::default(),
            (_, Some(Keyword::AND)) if current.betweens > 0 => current.betweens -= 1,
            (_, Some(Keyword::AND | Keyword::OR)) if !wants_a_name(last) => current.end_term(),
            (_, Some(Keyword::BETWEEN)) => {
                (current.betweens, current.operators) = (current.betweens + 1, current.operators + 1)
            }
            (Token::Comma, _) | (_, Some(Keyword::WHEN)) => current.end_item(),
            (_, Some(Keyword::UNION | Keyword::INTERSECT | Keyword::EXCEPT | Keyword::MINUS)) => current.sets += 1,
            (Token::Number(..) | Token::SingleQuotedString(_) | Token::Placeholder(_), _) => {}
            (Token::Period, _) | (_, Some(Keyword::NoKeyword)) => {}
            _ => current.operators += 1,
        }
        if current.depth() > MAX_CHAIN || open.len() > MAX_DEPTH {
            return Err(too_complex());
        }
    }
    Ok(())
}

/// Whether `sqlparser` takes any word after it for a name, even `or`.
fn wants_a_name(token: &Token) -> bool {
    matches!(token, Token::Period | Token::DoubleColon)
        || matches!(keyword_of(token), Some(Keyword::COLLATE | Keyword::OVER))
}

/// Whether `sqlparser` goes a level deeper here without counting it against its own limit, and with a large frame.
fn nests_uncounted(last: &Token, token: &Token) -> bool {
    use Keyword::{ARRAY, INTERVAL, MATCH_RECOGNIZE, PIVOT, UNPIVOT};
    matches!(
        (last, keyword_of(last), token, keyword_of(token)),
        (Token::RBracket, _, Token::LBracket, _)
            | (_, Some(ARRAY), Token::Lt, _)
            | (_, Some(INTERVAL), _, Some(INTERVAL))
            | (.., Some(MATCH_RECOGNIZE | PIVOT | UNPIVOT))
    )
}

pub(super) fn keyword_of(token: &Token) -> Option<Keyword> {
    if let Token::Word(word) = token { Some(word.keyword) } else { None }
}

/// Balances the long chains of `AND` and `OR` in a statement, a query or an expression, in their order.
/// Refuses, with 54001, one that is too deep even so.
pub fn make_shallow(tree: &mut impl VisitMut) -> Result<()> {
    match VisitMut::visit(tree, &mut Balancer { depth: 0 }) {
        ControlFlow::Continue(()) => Ok(()),
        ControlFlow::Break(()) => Err(too_complex()),
    }
}

/// Whether an expression is deeper than [`make_shallow`] would allow, even where it could balance it.
pub fn is_too_deep(expr: &Expr) -> bool {
    Visit::visit(expr, &mut Balancer { depth: 0 }).is_break()
}

pub fn too_complex() -> SqlError {
    SqlState::STATEMENT_TOO_COMPLEX
        .error("the statement is too complex")
        .with_hint("Write a long chain of operators as IN, VALUES or a join, or split the statement.")
}

struct Balancer {
    depth: usize,
}

impl Balancer {
    fn descend(&mut self, levels: usize) -> ControlFlow<()> {
        self.depth += levels;
        if self.depth > MAX_DEPTH { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn ascend(&mut self, levels: usize) -> ControlFlow<()> {
        self.depth -= levels;
        ControlFlow::Continue(())
    }
}

impl Visitor for Balancer {
    type Break = ();

    fn pre_visit_expr(&mut self, _: &Expr) -> ControlFlow<()> {
        self.descend(1)
    }

    fn post_visit_expr(&mut self, _: &Expr) -> ControlFlow<()> {
        self.ascend(1)
    }
}

impl VisitorMut for Balancer {
    type Break = ();

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<()> {
        self.descend(set_depth(&query.body))
    }

    fn post_visit_query(&mut self, query: &mut Query) -> ControlFlow<()> {
        self.ascend(set_depth(&query.body))
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<()> {
        if let Expr::BinaryOp { op: op @ (BinaryOperator::And | BinaryOperator::Or), .. } = expr {
            let op = op.clone();
            balance(expr, &op);
        }
        self.descend(1)
    }

    fn post_visit_expr(&mut self, _: &mut Expr) -> ControlFlow<()> {
        self.ascend(1)
    }
}

#[recursive::recursive]
fn set_depth(body: &SetExpr) -> usize {
    match body {
        SetExpr::SetOperation { left, right, .. } => 1 + set_depth(left).max(set_depth(right)),
        _ => 1,
    }
}

fn balance(chain: &mut Expr, operator: &BinaryOperator) {
    let spine = std::iter::successors(Some(&*chain), |expr| match expr {
        Expr::BinaryOp { left, op, .. } if op == operator => Some(&**left),
        _ => None,
    });
    if spine.take(SHORT_CHAIN + 1).count() <= SHORT_CHAIN {
        return;
    }
    let (mut rest, mut terms) = (std::mem::replace(chain, Expr::value(Value::Null)), Vec::new());
    let first = loop {
        match rest {
            Expr::BinaryOp { left, op, right } if op == *operator => {
                terms.push(*right);
                rest = *left;
            }
            first => break first,
        }
    };
    let join = |left, right| Expr::BinaryOp { left: Box::new(left), op: operator.clone(), right: Box::new(right) };
    if let Some(balanced) = balanced(std::iter::once(first).chain(terms.into_iter().rev()).collect(), &join) {
        *chain = balanced;
    }
}

/// Joins `terms`, in their order, into a tree of the least depth.
pub fn balanced<T>(mut terms: Vec<T>, join: &impl Fn(T, T) -> T) -> Option<T> {
    if terms.len() <= 1 {
        return terms.pop();
    }
    let right = terms.split_off(terms.len() / 2);
    Some(join(balanced(terms, join)?, balanced(right, join)?))
}
