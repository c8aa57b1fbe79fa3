//! Settings as rows: `SHOW`, and `SELECT set_config(…)`.
//!
//! The items of such a `SELECT` are computed from left to right, and each sees the settings that those before it made.

use std::sync::Arc;

use tricklehouse_query::Target;
use tricklehouse_query::sqlparser::ast::Expr;
use tricklehouse_types::{Result, SqlState, SqlType, Value};

use super::{Prepared, Session};
use crate::parameters::Given;
use crate::planner::{Context, Planner};
use crate::syntax::Selected;
use crate::{ResultColumn, Rows, Tag};

pub(super) const SHOW_ALL_COLUMNS: &[(&str, SqlType)] =
    &[("name", SqlType::Text), ("setting", SqlType::Text), ("description", SqlType::Text)];

impl Session {
    pub(super) fn show(&self, name: &str) -> Result<Rows> {
        let (name, value) = self.settings.show(name)?;
        Rows::of_values(Tag::of("SHOW"), ResultColumn::all(&[(name, SqlType::Text)]), &[vec![value.into()]])
    }

    pub(super) fn show_all(&self) -> Result<Rows> {
        let row =
            |(name, value, about): (&'static str, String, &'static str)| vec![name.into(), value.into(), about.into()];
        let rows: Vec<_> = self.settings.all().into_iter().map(row).collect();
        Rows::of_values(Tag::of("SHOW"), ResultColumn::all(SHOW_ALL_COLUMNS), &rows)
    }

    pub(super) fn configure(
        &mut self,
        items: &[(String, Selected)],
        prepared: &Prepared,
        given: Given<'_>,
    ) -> Result<Rows> {
        let (transaction, now, types) = (self.preview(false)?, self.block().began, prepared.parameters());
        let parameters = given.values(types, self.zone())?;
        let (mut columns, mut row) = (Vec::new(), Vec::new());
        for (column, item) in items {
            let context = Context { types, parameters: &parameters, ..self.context(now) };
            let (value, sql_type) = match item {
                Selected::Value(expr) => context.evaluate(&transaction, expr, None)?,
                Selected::SetConfig(arguments) => {
                    let [name, value, local] =
                        typed(arguments).map(|(expr, to)| context.evaluate(&transaction, &expr, to));
                    (self.set_config(name?.0, value?.0, local?.0)?.into(), SqlType::Text)
                }
            };
            columns.push((column, sql_type));
            row.push(value);
        }
        Rows::of_values(Tag::counted("SELECT", 0), ResultColumn::all(&columns), &[row])
    }

    fn set_config(&mut self, name: Value<'_>, value: Value<'_>, local: Value<'_>) -> Result<String> {
        let Value::Text(name) = name else {
            return Err(SqlState::NULL_VALUE_NOT_ALLOWED.error("set_config needs the name of a setting"));
        };
        let value = if let Value::Text(text) = &value { Some(&**text) } else { None };
        self.change_setting(&name, value, local == Value::Boolean(true))?;
        self.follow_settings();
        Ok(self.settings.show(&name)?.1)
    }
}

pub(super) fn describe(items: &[(String, Selected)], planner: &mut Planner<'_>) -> Result<Arc<[ResultColumn]>> {
    let column = |(name, item): &(String, Selected)| {
        let sql_type = match item {
            Selected::Value(expr) => planner.compile(&[], vec![(Expr::clone(expr), None)])?.columns()[0].1,
            Selected::SetConfig(arguments) => planner.compile(&[], typed(arguments).into()).map(|_| SqlType::Text)?,
        };
        Ok(ResultColumn { name: name.clone(), sql_type })
    };
    items.iter().map(column).collect()
}

fn typed([name, value, local]: &[Expr; 3]) -> [(Expr, Option<Target>); 3] {
    [(name, "setting_name", SqlType::Text), (value, "new_value", SqlType::Text), (local, "is_local", SqlType::Boolean)]
        .map(|(expr, argument, sql_type)| (expr.clone(), Some(Target { column: argument.into(), sql_type })))
}
