//! Calls of the functions that give rows, in `FROM` and among the outputs. Each becomes columns of an [`Expansion`].
//!
//! - Among the outputs they are computed after groups and windows, unless a group's key reads them.
//! - Calls that stand side by side run side by side. One in another's arguments runs before it.

use std::sync::Arc;

use datafusion::common::Column;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::sql::sqlparser::ast;
use tricklehouse_types::{Result, SqlError, SqlState, SqlType};

use super::call::{given_types, settled_types, undefined_function};
use super::from::single_row;
use super::namespace::{Entry, Relation};
use super::typed::{Kind, Typed};
use super::{Analyzer, Rows, extend, refuse};
use crate::error::Translate;
use crate::expand::Expansion;
use crate::functions::cast::Coercion;
use crate::functions::kernel::Kernel;
use crate::functions::{quote, sets};
use crate::syntax::names::identifier;
use crate::syntax::types::sql_type;

pub struct SetCall {
    function: Arc<Kernel>,
    pub arguments: Vec<Expr>,
    pub outputs: Vec<(Column, SqlType)>,
}

impl SetCall {
    pub fn is_read_by(&self, expr: &Expr) -> bool {
        let read = expr.column_refs();
        self.outputs.iter().any(|(column, _)| read.contains(column))
    }
}

impl Analyzer<'_> {
    /// The value of a call among the outputs. That of several columns is the text of their row.
    pub(super) fn set_value(&mut self, name: &str, arguments: Vec<Typed>) -> Result<Typed> {
        let mut fields = self.set_fields(name, arguments)?;
        if fields.len() == 1 {
            return Ok(fields.remove(0).1);
        }
        let fields: Vec<_> = fields.into_iter().map(|(_, value)| value).collect();
        self.apply(quote::row_text(settled_types(&fields)), fields)
    }

    /// The columns of a call among the outputs, by their names.
    pub(super) fn set_fields(&mut self, name: &str, arguments: Vec<Typed>) -> Result<Vec<(String, Typed)>> {
        let clause = self.level.clause;
        refuse([(
            !clause.takes_sets || sets::gives_records(name),
            &format!("the function {name} in {}", clause.name),
        )])?;
        let call = self.set_call(name, arguments)?;
        let calls = &mut self.level.set_calls;
        let at =
            calls.iter().position(|known| (&known.function, &known.arguments) == (&call.function, &call.arguments));
        let at = at.unwrap_or_else(|| {
            calls.push(call);
            calls.len() - 1
        });
        let named = sets::columns(&calls[at].function).into_iter().zip(calls[at].outputs.clone());
        Ok(named
            .map(|((own, _), (column, of))| (own.unwrap_or(name).to_owned(), Typed::new(Expr::Column(column), of)))
            .collect())
    }

    /// Runs `work` for a construct that may skip its operands, and so cannot have a call among them.
    pub(super) fn without_sets(
        &mut self,
        construct: &str,
        work: impl FnOnce(&mut Self) -> Result<Typed>,
    ) -> Result<Typed> {
        let (before, value) = (self.level.set_calls.len(), work(self)?);
        match self.level.set_calls.len() > before {
            true => Err(SqlError::unsupported(format!("a function that gives rows in {construct}"))),
            false => Ok(value),
        }
    }

    fn set_call(&mut self, name: &str, arguments: Vec<Typed>) -> Result<SetCall> {
        let arguments = match self.catalog_function(name, &arguments)? {
            Some(first) => vec![self.apply(first, arguments)?],
            None => arguments,
        };
        let function = sets::find(name, &given_types(&arguments), self.zone);
        let function =
            function.ok_or_else(|| undefined_function(name, arguments.iter().map(|argument| argument.kind)))?;
        let taken = arguments.into_iter().zip(&function.arguments);
        let arguments =
            taken.map(|(argument, to)| self.coerce(argument, *to, Coercion::Implicit)).collect::<Result<_>>()?;
        let outputs = sets::columns(&function).into_iter().map(|(_, of)| (self.fresh(name), of)).collect();
        Ok(SetCall { function: Arc::new(function), arguments, outputs })
    }

    /// `plan` with the columns of `calls`, and the columns that number the rows made of one, outermost first.
    pub(super) fn expand(
        &mut self,
        mut plan: LogicalPlan,
        mut calls: Vec<SetCall>,
    ) -> Result<(LogicalPlan, Vec<Column>)> {
        let mut ordinals = Vec::new();
        while !calls.is_empty() {
            let waits =
                |call: &SetCall| call.arguments.iter().any(|argument| calls.iter().any(|it| it.is_read_by(argument)));
            let mut waiting = calls.iter().map(waits).collect::<Vec<_>>().into_iter();
            let (mut computed, mut expansion) =
                (Vec::new(), Expansion { calls: Vec::new(), outputs: Vec::new(), keeps_empty: false });
            for SetCall { function, arguments, outputs } in calls.extract_if(.., |_| waiting.next() == Some(false)) {
                let columns: Vec<_> = arguments.iter().map(|_| self.fresh("argument")).collect();
                computed
                    .extend(arguments.into_iter().zip(&columns).map(|(argument, column)| argument.alias(&column.name)));
                expansion.calls.push((function, columns));
                expansion.outputs.extend(outputs);
            }
            let ordinal = self.fresh("ordinality");
            expansion.outputs.push((ordinal.clone(), SqlType::BigInt));
            ordinals.push(ordinal);
            plan = expansion.over(extend(plan, computed)?).translate()?;
        }
        Ok((plan, ordinals))
    }

    /// The rows of a call in `FROM`. Only `unnest` takes several arrays, and is then a call for each.
    pub(super) fn set_relation(
        &mut self,
        name: &str,
        arguments: Vec<Typed>,
        label: &str,
        numbers: bool,
    ) -> Result<Relation> {
        let calls = match name {
            "unnest" if arguments.len() > 1 => {
                arguments.into_iter().map(|array| self.set_call(name, vec![array])).collect()
            }
            _ => self.set_call(name, arguments).map(|call| vec![call]),
        }?;
        let mut entries = Vec::new();
        for call in &calls {
            for ((own, _), (column, of)) in sets::columns(&call.function).into_iter().zip(&call.outputs) {
                let name = own.unwrap_or(if calls.len() == 1 { label } else { name });
                entries.push(Entry::new(name, column.clone(), Kind::Scalar(*of)));
            }
        }
        let (plan, ordinals) = self.expand(single_row(), calls)?;
        let numbering = ordinals.into_iter().filter(|_| numbers);
        entries.extend(numbering.map(|column| Entry::new("ordinality", column, Kind::Scalar(SqlType::BigInt))));
        if let [only] = &mut entries[..] {
            only.is_whole = true;
        }
        Ok(Relation { plan, entries })
    }

    /// The members that `alias` lists, with its types, of the objects that are the one column of `objects`.
    pub(super) fn records(&mut self, objects: Relation, alias: Option<&ast::TableAlias>) -> Result<Relation> {
        let missing =
            || SqlState::SYNTAX_ERROR.error("a column definition list is required for functions returning \"record\"");
        let (object, mut columns) = (objects.entries[0].value(), Vec::new());
        for column in alias.map(|alias| &alias.columns).filter(|listed| !listed.is_empty()).ok_or_else(missing)? {
            let (name, to) = (identifier(&column.name), sql_type(column.data_type.as_ref().ok_or_else(missing)?)?);
            refuse([(to.element().is_some(), "an array as a column of a JSON record")])?;
            let member = vec![object.clone(), Typed::constant(name.as_str().into(), SqlType::Text)];
            let value = match to {
                SqlType::Json | SqlType::Jsonb => {
                    let member = self.call("->", member)?;
                    let text = self.coerce(member, SqlType::Text, Coercion::Explicit)?;
                    self.null_if(Typed::new(text, SqlType::Text), Typed::untyped(Some("null".into())))?
                }
                _ => self.call("->>", member)?,
            };
            columns.push((name, Typed::new(self.coerce(value, to, Coercion::Explicit)?, to)));
        }
        self.relation(Rows { plan: objects.plan, columns })
    }
}
