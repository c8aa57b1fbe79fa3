//! Whole rows: `t`, `t.*`, `(a, b)` and `ROW(a, b)`. No type holds one, so each place that takes a row reads its fields.
//!
//! - A row that an outer join has padded is NULL. It is known by its fields, which are all NULL.

use datafusion::logical_expr::Expr;
use datafusion::sql::sqlparser::ast::helpers::attached_token::AttachedToken;
use datafusion::sql::sqlparser::ast::{self, FunctionArg, FunctionArgExpr, FunctionArguments};
use tricklehouse_types::{Result, SqlError, SqlState, SqlType};

use super::call::{plain_arguments, settled_types};
use super::compare::any;
use super::conditional::case;
use super::namespace::{Level, Qualifier, missing_table};
use super::record::is_hidden;
use super::typed::Typed;
use super::{Analyzer, refuse};
use crate::functions::kernel::Kernel;
use crate::functions::{json_build, order, quote, sets};
use crate::syntax::names::{built_in, identifier, parts};
use crate::syntax::spelling::ALL_FIELDS;

pub struct WholeRow {
    fields: Vec<(String, Typed)>,
    /// Whether there is a row, if there may be none.
    present: Option<Expr>,
}

impl WholeRow {
    pub fn values(self) -> Vec<Typed> {
        self.fields.into_iter().map(|(_, value)| value).collect()
    }
}

/// The call with each argument `t.*` as an expression, if it has one.
pub fn with_rows_as_expressions(function: &ast::Function) -> Option<ast::Function> {
    let is_row =
        |argument: &FunctionArg| matches!(argument, FunctionArg::Unnamed(FunctionArgExpr::QualifiedWildcard(_)));
    let mut function = matches!(&function.args, FunctionArguments::List(list) if list.args.iter().any(is_row))
        .then(|| function.clone())?;
    let FunctionArguments::List(list) = &mut function.args else { return None };
    for argument in &mut list.args {
        if let FunctionArg::Unnamed(FunctionArgExpr::QualifiedWildcard(name)) = argument {
            let row = ast::Expr::QualifiedWildcard(name.clone(), AttachedToken::empty());
            *argument = FunctionArg::Unnamed(FunctionArgExpr::Expr(row));
        }
    }
    Some(function)
}

impl Analyzer<'_> {
    /// `None` if `expr` is a single value.
    pub(super) fn whole_row(&mut self, expr: &ast::Expr) -> Result<Option<WholeRow>> {
        let values = match expr {
            ast::Expr::Nested(inner) => return self.whole_row(inner),
            ast::Expr::Identifier(name) if self.column(std::slice::from_ref(name)).is_err() => {
                return self.table_row(&[identifier(name)]);
            }
            ast::Expr::QualifiedWildcard(name, _) => {
                let name = parts(name)?;
                let row = self.table_row(&name)?;
                return Qualifier::of(&name).map(|table| row.ok_or_else(|| missing_table(table))).transpose();
            }
            ast::Expr::Tuple(fields) => self.expressions(fields)?,
            ast::Expr::Function(ast::Function { name, args: FunctionArguments::List(list), .. })
                if built_in(name)? == "row" =>
            {
                self.expressions(plain_arguments(&list.args)?)?
            }
            _ => return Ok(None),
        };
        let fields = values.into_iter().zip(1..).map(|(value, at)| (format!("f{at}"), value)).collect();
        Ok(Some(WholeRow { fields, present: None }))
    }

    /// `(row).*`, where the row may also be one that a function gives.
    pub(super) fn fields(&mut self, row: &ast::Expr) -> Result<Vec<(String, Typed)>> {
        Ok(match row {
            ast::Expr::Function(ast::Function { name, args: FunctionArguments::List(list), .. })
                if sets::exists(&built_in(name)?) =>
            {
                let arguments = self.expressions(plain_arguments(&list.args)?)?;
                self.set_fields(&built_in(name)?, arguments)?
            }
            _ => self.whole_row(row)?.ok_or_else(|| SqlError::unsupported("a field of a value"))?.fields,
        })
    }

    /// `(row).name`.
    pub(super) fn field(&mut self, row: &ast::Expr, name: &str) -> Result<Typed> {
        refuse([(name == ALL_FIELDS, "(…).* inside an expression")])?;
        if let Some(value) = self.hidden_field(row, name) {
            return Ok(value);
        }
        let fields = self.fields(row)?;
        let missing = || SqlState::UNDEFINED_COLUMN.error(format!("column \"{name}\" not found in {row}"));
        fields.into_iter().find(|(field, _)| field == name).map(|(_, value)| value).ok_or_else(missing)
    }

    fn table_row(&self, name: &[String]) -> Result<Option<WholeRow>> {
        let table = Qualifier::of(name);
        let has_table = |level: &Level| level.entries.iter().any(|entry| entry.is_in(table));
        let mut levels = std::iter::once(&self.level).chain(self.outer.iter().rev()).enumerate();
        let Some((distance, level)) = levels.find(|(_, level)| has_table(level)) else { return Ok(None) };
        let (mut fields, mut is_padded) = (Vec::new(), true);
        for entry in level.entries.iter().filter(|entry| entry.is_in(table) && !is_hidden(&entry.name)) {
            let value = if distance == 0 { entry.value() } else { level.seen_from_inside(entry.value())? };
            fields.push((entry.name.clone(), value));
            is_padded &= entry.padded;
        }
        let present =
            is_padded.then(|| any(fields.iter().map(|(_, value)| value.expr.clone().is_not_null()).collect()));
        Ok(Some(WholeRow { fields, present }))
    }

    /// The arguments of the function or aggregate `name`, with a row as what that makes of one.
    pub(super) fn arguments_of<'e>(
        &mut self,
        name: &str,
        exprs: impl IntoIterator<Item = &'e ast::Expr>,
    ) -> Result<Vec<Typed>> {
        let gathers_json = name == "array_agg" && std::mem::take(&mut self.level.wants_json);
        if name != "count" && !gathers_json && !json_build::takes_rows(name) {
            return self.expressions(exprs);
        }
        let argument = |expr: &ast::Expr| match self.whole_row(expr)? {
            Some(WholeRow { fields, present }) if name != "count" => {
                let named = fields.into_iter().flat_map(|(name, value)| [Typed::untyped(Some(name)), value]);
                self.of_fields(json_build::of_row, named.collect(), present)
            }
            Some(row) => self.of_row(order::row_key, row),
            None => {
                let is_gathered = matches!(expr, ast::Expr::Function(call) if built_in(&call.name)? == "array_agg");
                self.level.wants_json = is_gathered && name != "count";
                self.expression(expr)
            }
        };
        exprs.into_iter().map(argument).collect()
    }

    pub(super) fn row_text(&mut self, row: WholeRow) -> Result<Typed> {
        self.of_row(quote::row_text, row)
    }

    fn of_row(&mut self, kernel: fn(Vec<SqlType>) -> Kernel, mut row: WholeRow) -> Result<Typed> {
        let present = row.present.take();
        self.of_fields(kernel, row.values(), present)
    }

    fn of_fields(
        &mut self,
        kernel: fn(Vec<SqlType>) -> Kernel,
        fields: Vec<Typed>,
        present: Option<Expr>,
    ) -> Result<Typed> {
        let value = self.apply(kernel(settled_types(&fields)), fields)?;
        Ok(match present {
            Some(present) => Typed::of_kind(case(vec![(present, value.expr)], None), value.kind),
            None => value,
        })
    }
}
