//! The expressions and joins that statements are lowered to.

use tricklehouse_query::identifier;
use tricklehouse_query::sqlparser::ast::{
    BinaryOperator, CaseWhen, Expr, Join, JoinConstraint, JoinOperator, TableAlias, TableFactor, TableWithJoins, Value,
    helpers::attached_token::AttachedToken,
};
use tricklehouse_store::{CounterId, Identity};

use super::tree;

const IDENTITY: &str = "identity ";

pub(crate) fn number(value: usize) -> Expr {
    Expr::value(Value::Number(value.to_string(), false))
}

pub(crate) fn binary(left: Expr, op: BinaryOperator, right: Expr) -> Expr {
    let [left, right] = [left, right].map(|operand| Box::new(Expr::Nested(Box::new(operand))));
    Expr::BinaryOp { left, op, right }
}

/// NULL where no condition holds.
pub(crate) fn case(branches: Vec<(Expr, Expr)>) -> Expr {
    let conditions = branches.into_iter().map(|(condition, result)| CaseWhen { condition, result }).collect();
    let (case_token, end_token) = (AttachedToken::empty(), AttachedToken::empty());
    Expr::Case { case_token, end_token, operand: None, conditions, else_result: None }
}

/// The next value of an identity column. Only a [`Formula`](crate::formula::Formula) can compute it.
pub(crate) fn next_value(identity: &Identity) -> Expr {
    let Identity { counter, first, increment, .. } = identity;
    Expr::value(Value::Placeholder(format!("{IDENTITY}{} {first} {increment}", counter.0)))
}

pub(crate) fn as_next_value(expr: &Expr) -> Option<Identity> {
    let Expr::Value(value) = expr else { return None };
    let Value::Placeholder(text) = &value.value else { return None };
    let mut numbers = text.strip_prefix(IDENTITY)?.split(' ').map_while(|number| number.parse::<i64>().ok());
    let (counter, first, increment) = (CounterId(numbers.next()? as u64), numbers.next()?, numbers.next()?);
    Some(Identity { counter, start: first, first, increment, is_always: false })
}

/// What one table or subquery is called.
pub(crate) fn alias_of(from: &TableWithJoins) -> Option<String> {
    match &from.relation {
        _ if !from.joins.is_empty() => None,
        TableFactor::Table { alias: Some(alias), .. } | TableFactor::Derived { alias: Some(alias), .. } => {
            Some(identifier(&alias.name))
        }
        TableFactor::Table { name, .. } => name.0.last()?.as_ident().map(identifier),
        _ => None,
    }
}

/// `from` with one more column, `name.name`, which is never NULL.
pub(crate) fn marked(mut from: TableWithJoins, name: &str) -> TableWithJoins {
    let subquery = Box::new(tree::select(None, vec![tree::aliased(number(1), name)], Vec::new(), None));
    let alias = Some(TableAlias { explicit: true, name: tree::quoted(name), columns: Vec::new(), at: None });
    let relation = TableFactor::Derived { lateral: false, subquery, alias, sample: None };
    from.joins.push(Join { relation, global: false, join_operator: JoinOperator::CrossJoin(JoinConstraint::None) });
    from
}

/// `keeps` says of each side whether its rows without a partner are given.
pub(crate) fn joined(mut left: TableWithJoins, right: TableFactor, on: Expr, keeps: (bool, bool)) -> TableWithJoins {
    let join = match keeps {
        (false, false) => JoinOperator::Inner,
        (true, false) => JoinOperator::LeftOuter,
        (false, true) => JoinOperator::RightOuter,
        (true, true) => JoinOperator::FullOuter,
    };
    left.joins.push(Join { relation: right, global: false, join_operator: join(JoinConstraint::On(on)) });
    left
}
