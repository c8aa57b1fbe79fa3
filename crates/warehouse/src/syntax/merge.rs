//! `MERGE`.

use tricklehouse_query::sqlparser::ast::{Expr, TableWithJoins};
use tricklehouse_query::sqlparser::parser::Parser;
use tricklehouse_query::sqlparser::tokenizer::Token;
use tricklehouse_types::{Result, SqlState};

use super::Words;

pub(crate) struct Merge {
    pub source: TableWithJoins,
    pub on: Expr,
    pub clauses: Vec<MergeClause>,
}

pub(crate) struct MergeClause {
    pub when: When,
    pub condition: Option<Expr>,
    pub action: MergeAction,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum When {
    Matched,
    OnlyInSource,
    OnlyInTarget,
}

pub(crate) enum MergeAction {
    Nothing,
    Delete,
    Update(Vec<(String, Expr)>),
    Insert { columns: Vec<String>, overrides: bool, values: Vec<Expr> },
}

impl Words {
    pub(super) fn merge(&mut self) -> Result<Box<Merge>> {
        self.expect("using")?;
        let source = self.tree(Parser::parse_table_and_joins)?;
        self.expect("on")?;
        let (on, mut clauses) = (self.expression()?, Vec::<MergeClause>::new());
        while clauses.is_empty() || self.is_next("when") {
            let clause = self.merge_clause()?;
            if clauses.iter().any(|earlier| earlier.when == clause.when && earlier.condition.is_none()) {
                let message = "unreachable WHEN clause specified after unconditional WHEN clause";
                return Err(SqlState::SYNTAX_ERROR.error(message));
            }
            clauses.push(clause);
        }
        Ok(Box::new(Merge { source, on, clauses }))
    }

    fn merge_clause(&mut self) -> Result<MergeClause> {
        self.expect("when")?;
        let when = match () {
            () if self.eat("matched") => When::Matched,
            () if self.eat("not matched by source") => When::OnlyInTarget,
            () if self.eat("not matched by target") => When::OnlyInSource,
            () => self.expect("not matched").map(|()| When::OnlyInSource)?,
        };
        let condition = self.eat("and").then(|| self.expression()).transpose()?;
        self.expect("then")?;
        let action = match when {
            _ if self.eat("do nothing") => MergeAction::Nothing,
            When::OnlyInSource => {
                self.expect("insert")?;
                let columns = if self.is_at(&Token::LParen) { self.bracketed(Self::label)? } else { Vec::new() };
                let (overrides, mut values) = (self.overriding()?, Vec::new());
                if !(columns.is_empty() && self.eat("default values")) {
                    self.expect("values")?;
                    values = self.bracketed(Self::expression)?;
                }
                MergeAction::Insert { columns, overrides, values }
            }
            _ if self.eat("delete") => MergeAction::Delete,
            _ => MergeAction::Update(self.expect("update").and_then(|()| self.assignments())?),
        };
        Ok(MergeClause { when, condition, action })
    }
}
