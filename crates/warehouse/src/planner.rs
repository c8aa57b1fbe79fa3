//! Plans the pieces of one statement against one transaction, and settles its parameters' types on the way.
//!
//! A parameter's type is the declared one, or else the one that its first use gives it.

use std::sync::Arc;

use tricklehouse_query::sqlparser::ast::{Expr, Query, Visit};
use tricklehouse_query::{Compiled, Input, Parameters, Plan, Scope, Target};
use tricklehouse_store::{Binding, Column, Timestamp, Transaction};
use tricklehouse_types::{ColumnReader, Result, SqlError, SqlState, SqlType, Value, Zone};

use crate::Canceller;
use crate::catalog::{Naming, Notes, Tables};
use crate::names::Actor;
use crate::parameters::{Encoded, without_limits};
use crate::syntax::tree;
use crate::warehouse::Shared;

type Columns = Vec<(String, SqlType)>;

/// What a statement takes from its session and its caller.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub shared: &'a Arc<Shared>,
    pub user: &'a Arc<Actor>,
    pub canceller: &'a Canceller,
    /// When the transaction began.
    pub now: Timestamp,
    pub zone: Zone,
    pub types: &'a [SqlType],
    pub parameters: &'a [Value<'a>],
    /// In place of `parameters`, for a plan that [reads them itself](crate::write::WritePlan::reads_encoded).
    pub encoded: &'a [Encoded<'a>],
}

impl Context<'_> {
    /// Plans a query to run now, on the tables as they are now.
    pub fn query(&self, transaction: &Transaction, query: Query, targets: &[Option<Target>]) -> Result<Plan> {
        let parameters = Parameters::Bound(self.types, self.parameters);
        self.shared.engine.plan(&self.scope(transaction), query, parameters, targets)
    }

    pub fn planner<'a>(&'a self, transaction: &'a Transaction) -> Planner<'a> {
        let types = self.types.iter().copied().map(Some).collect();
        Planner { context: self, transaction, types, reusable: true, has_compiled: false }
    }

    /// The value of an expression that reads no table.
    pub fn evaluate(
        &self,
        transaction: &Transaction,
        expr: &Expr,
        target: Option<Target>,
    ) -> Result<(Value<'static>, SqlType)> {
        let compiled = self.planner(transaction).compile(&[], vec![(expr.clone(), target)])?;
        let arrays = compiled.evaluate(&[], 1, self.parameters)?;
        Ok((ColumnReader::new(&arrays[0])?.get(0).into_owned(), compiled.columns()[0].1))
    }

    /// The same, in the text that a user could have typed for it.
    pub fn evaluate_text(&self, transaction: &Transaction, expr: &Expr) -> Result<String> {
        match self.evaluate(transaction, expr, None)? {
            (Value::Null, _) => {
                Err(SqlState::INVALID_PARAMETER_VALUE.error(format!("{expr} is NULL, and a value is needed")))
            }
            (value, sql_type) => Ok(sql_type.display(&value)),
        }
    }

    /// For a query that is to be stored: its columns, what each of its names stands for, and its text with no constant
    /// that depends on the session.
    pub fn pin_query(&self, transaction: &Transaction, text: &str) -> Result<(Columns, Vec<Binding>, String)> {
        self.pin(transaction, text, |scope| {
            Ok(self.shared.engine.plan(scope, tree::query(text)?, Parameters::Declared(&[]), &[])?.columns().to_vec())
        })
    }

    /// That text alone, for an expression.
    pub fn pin_expression(
        &self,
        transaction: &Transaction,
        inputs: &[Input],
        expr: &Expr,
        target: Option<Target>,
    ) -> Result<String> {
        let text = tree::text(expr)?;
        let compile =
            |scope: &Scope| self.shared.engine.compile(scope, inputs, vec![(tree::expression(&text)?, target)], &[]);
        self.pin(transaction, &text, compile).map(|(.., pinned)| pinned)
    }

    fn pin<T>(
        &self,
        transaction: &Transaction,
        text: &str,
        analyze: impl FnOnce(&Scope) -> Result<T>,
    ) -> Result<(T, Vec<Binding>, String)> {
        let noted = Arc::default();
        let catalog = Arc::new(self.tables(transaction, Naming::Noted(Arc::clone(&noted))));
        let analyzed = analyze(&Scope { catalog, ..self.scope(transaction) })?;
        let (Notes { bindings, moments }, mut pinned) = (std::mem::take(&mut *noted.lock()), text.to_owned());
        // A constant that the parser made up has no place.
        for (span, constant) in moments.iter().rev().filter(|(span, _)| span.start.line > 0) {
            pinned.replace_range(tree::offset(text, span.start)..tree::offset(text, span.end), constant);
        }
        Ok((analyzed, bindings, pinned))
    }

    fn tables(&self, transaction: &Transaction, naming: Naming) -> Tables {
        Tables {
            shared: Arc::clone(self.shared),
            transaction: transaction.clone(),
            actor: Arc::clone(self.user),
            zone: self.zone,
            naming,
            canceller: self.canceller.clone(),
            directory: Default::default(),
        }
    }

    fn scope(&self, transaction: &Transaction) -> Scope {
        Scope {
            catalog: Arc::new(self.tables(transaction, Naming::Session)),
            now_micros: self.now.0,
            commit: transaction.snapshot().commit().0 as u64,
            user: Arc::clone(&self.user.name),
        }
    }
}

pub(crate) struct Planner<'a> {
    pub context: &'a Context<'a>,
    pub transaction: &'a Transaction,
    pub types: Vec<Option<SqlType>>,
    /// False once something of this very moment has been planned in.
    pub reusable: bool,
    /// Whether it has asked the query engine anything, which a parameter's type that is found later could change.
    pub has_compiled: bool,
}

impl Planner<'_> {
    pub fn zone(&self) -> Zone {
        self.context.zone
    }

    pub fn compile(&mut self, inputs: &[Input], expressions: Vec<(Expr, Option<Target>)>) -> Result<Compiled> {
        let used: Vec<usize> = expressions.iter().flat_map(|(expr, _)| tree::parameters_in(expr)).collect();
        let scope = self.context.scope(self.transaction);
        let compiled = self.context.shared.engine.compile(&scope, inputs, expressions, &self.types)?;
        self.reusable &= compiled.is_reusable();
        self.has_compiled = true;
        self.learn(used, compiled.parameters());
        Ok(compiled)
    }

    /// Checks a query, and gives its columns.
    pub fn describe(&mut self, query: &Query, targets: &[Option<Target>]) -> Result<Vec<(String, SqlType)>> {
        let scope = self.context.scope(self.transaction);
        let plan =
            self.context.shared.engine.plan(&scope, query.clone(), Parameters::Declared(&self.types), targets)?;
        self.has_compiled = true;
        self.learn(tree::parameters_in(query), plan.parameters());
        Ok(plan.columns().to_vec())
    }

    /// Describes a query only if that may tell a parameter's type.
    pub fn infer(&mut self, query: &Query, targets: &[Option<Target>]) -> Result<()> {
        if self.lacks_a_type_in(query) { self.describe(query, targets).map(drop) } else { Ok(()) }
    }

    /// The type of a parameter, which becomes `wanted` without its limits if it has none yet.
    pub fn parameter(&mut self, index: usize, wanted: SqlType) -> SqlType {
        self.types.resize(self.types.len().max(index + 1), None);
        *self.types[index].get_or_insert(without_limits(wanted))
    }

    pub fn parameter_types(&self) -> Vec<SqlType> {
        self.types.iter().map(|known| known.unwrap_or(SqlType::Text)).collect()
    }

    fn lacks_a_type_in(&self, tree: &impl Visit) -> bool {
        tree::parameters_in(tree).into_iter().any(|index| self.types.get(index).is_none_or(Option::is_none))
    }

    fn learn(&mut self, used: Vec<usize>, inferred: &[SqlType]) {
        self.types.resize(self.types.len().max(inferred.len()), None);
        for index in used.into_iter().filter(|index| *index < inferred.len()) {
            self.types[index].get_or_insert(inferred[index]);
        }
    }
}

pub(crate) fn target(column: &Column) -> Option<Target> {
    Some(Target { column: column.name.clone(), sql_type: column.sql_type })
}

pub(crate) fn missing_parameter(index: usize) -> SqlError {
    SqlState::UNDEFINED_PARAMETER.error(format!("there is no parameter ${}", index + 1))
}
