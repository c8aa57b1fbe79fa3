//! A list of expressions over some rows: the values of an `INSERT`, the `SET` of an `UPDATE`, a `RETURNING`.
//!
//! Most of them are a literal, a parameter or a column. Those are settled here, so that a small write builds no
//! array and asks nothing of the query engine. The rest are compiled together.

use std::sync::Arc;

use arrow::array::ArrayRef;
use tricklehouse_query::sqlparser::ast::{
    self, Expr, FunctionArguments, SelectItem, SelectItemQualifiedWildcardKind, UnaryOperator,
};
use tricklehouse_query::{Compiled, Input, Target, column_name, identifier};
use tricklehouse_store::{Column, Identity, TableDef};
use tricklehouse_types::{ColumnBuilder, ColumnReader, Result, SqlError, SqlState, SqlType, Value, Zone};

use crate::ResultColumn;
use crate::outcome::arrays_of_values;
use crate::parameters::without_limits;
use crate::planner::{Context, Planner, missing_parameter, target};
use crate::syntax::{build, tree};

enum Cell {
    Constant(Value<'static>),
    /// With the type that it arrives in.
    Parameter(usize, SqlType),
    /// One that has the column's type but for its limits, and so can be read as that type.
    Direct(usize, SqlType),
    Input(usize),
    /// `now()`, which would otherwise have a statement compiled again each time.
    Now,
    /// The next value of an identity column.
    Next(Identity),
    Computed(usize),
}

pub(crate) struct Formula {
    cells: Vec<(Cell, SqlType)>,
    input_types: Vec<SqlType>,
    computed: Option<Compiled>,
}

/// A table's columns under one name.
pub(crate) fn input(alias: &str, def: &TableDef) -> Input {
    Input {
        qualifier: alias.into(),
        columns: def.columns().map(|column| (column.name.clone(), column.sql_type)).collect(),
    }
}

/// `expr` as the new value of `column`, with `DEFAULT` spelled out.
pub(crate) fn assignment(column: &Column, expr: Option<&Expr>) -> Result<(Expr, Option<Target>)> {
    let default = || match (&column.identity, &column.default) {
        (Some(identity), _) => Ok(build::next_value(identity)),
        (None, default) => default.as_deref().map_or_else(|| Ok(tree::null()), tree::expression),
    };
    Ok((expr.filter(|expr| !tree::is_default(expr)).cloned().map_or_else(default, Ok)?, target(column)))
}

impl Formula {
    pub fn new(planner: &mut Planner<'_>, inputs: &[Input], expressions: Vec<(Expr, Option<Target>)>) -> Result<Self> {
        let input_types: Vec<SqlType> = inputs.iter().flat_map(|input| &input.columns).map(|column| column.1).collect();
        let (mut cells, mut rest) = (Vec::with_capacity(expressions.len()), Vec::new());
        for (expr, target) in expressions {
            let wanted = target.as_ref().map(|target| target.sql_type);
            let column = find_input(inputs, &expr).map(|index| (Cell::Input(index), input_types[index]));
            let plain = match wanted {
                None => column,
                Some(wanted) if column.as_ref().is_some_and(|(_, found)| *found == wanted) => column,
                Some(wanted) => plain_cell(planner, &expr, wanted).map(|cell| (cell, wanted)),
            };
            cells.push(plain.unwrap_or_else(|| {
                rest.push((expr, target));
                (Cell::Computed(rest.len() - 1), SqlType::Text)
            }));
        }
        let computed = if rest.is_empty() { None } else { Some(planner.compile(inputs, rest)?) };
        for (cell, sql_type) in &mut cells {
            if let (Cell::Computed(index), Some(computed)) = (cell, &computed) {
                *sql_type = computed.columns()[*index].1;
            }
        }
        Ok(Self { cells, input_types, computed })
    }

    /// A `WHERE`, as one boolean.
    pub fn condition(planner: &mut Planner<'_>, inputs: &[Input], expr: &Expr) -> Result<Self> {
        let condition = Expr::IsTrue(Box::new(Expr::Nested(Box::new(expr.clone()))));
        Self::new(planner, inputs, vec![(condition, None)])
    }

    /// A select list whose wildcards mean the first of `inputs`, with the columns that it gives.
    pub fn select_list(
        planner: &mut Planner<'_>,
        inputs: &[Input],
        items: &[SelectItem],
    ) -> Result<(Self, Arc<[ResultColumn]>)> {
        let input = &inputs[0];
        let mut named: Vec<(String, Expr)> = Vec::new();
        let every_column =
            || input.columns.iter().map(|(name, _)| (name.clone(), tree::column(&input.qualifier, name)));
        for item in items {
            match item {
                SelectItem::UnnamedExpr(expr) => named.push((column_name(expr), expr.clone())),
                SelectItem::ExprWithAlias { expr, alias } => named.push((identifier(alias), expr.clone())),
                SelectItem::Wildcard(options) if *options == Default::default() => named.extend(every_column()),
                SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(table), options)
                    if *options == Default::default() =>
                {
                    if !tree::is_named(table, &input.qualifier) {
                        let message = format!("missing FROM-clause entry for table \"{table}\"");
                        return Err(SqlState::UNDEFINED_TABLE.error(message));
                    }
                    named.extend(every_column());
                }
                other => return Err(SqlError::unsupported(other)),
            }
        }
        let (names, expressions): (Vec<_>, Vec<_>) = named.into_iter().map(|(name, expr)| (name, (expr, None))).unzip();
        let formula = Self::new(planner, inputs, expressions)?;
        let columns = names
            .into_iter()
            .zip(&formula.cells)
            .map(|(name, (_, sql_type))| ResultColumn { name, sql_type: *sql_type });
        let columns = columns.collect();
        Ok((formula, columns))
    }

    /// Which input each expression is, if it is just one.
    pub fn inputs_read(&self) -> impl Iterator<Item = Option<usize>> {
        self.cells.iter().map(|(cell, _)| if let Cell::Input(index) = cell { Some(*index) } else { None })
    }

    /// Whether it may differ from row to row, as `random()` does, whatever its inputs.
    pub fn is_volatile(&self) -> bool {
        self.computed.as_ref().is_some_and(Compiled::is_volatile)
    }

    /// Its values for one row of inputs.
    pub fn row<'a>(&'a self, inputs: &'a [Value<'_>], context: &Context<'a>) -> Result<Vec<Value<'a>>> {
        let computed = match &self.computed {
            Some(compiled) => compiled.evaluate(
                &arrays_of_values(self.input_types.iter().copied(), &[inputs])?,
                1,
                context.parameters,
            )?,
            None => Vec::new(),
        };
        let mut values = Vec::with_capacity(self.cells.len());
        for (cell, sql_type) in &self.cells {
            values.push(match cell {
                Cell::Input(index) => inputs[*index].borrowed(),
                Cell::Computed(index) => ColumnReader::new(&computed[*index])?.get(0).into_owned(),
                Cell::Direct(index, _) if let Some(encoded) = context.encoded.get(*index) => {
                    encoded.read(*index, *sql_type, context.zone)?
                }
                scalar => scalar.value(*sql_type, context)?,
            });
        }
        Ok(values)
    }

    /// Whether a [`Formula::condition`] holds for one row.
    pub fn holds(&self, inputs: &[Value<'_>], context: &Context<'_>) -> Result<bool> {
        Ok(self.row(inputs, context)?[0] == Value::Boolean(true))
    }

    /// Its columns for `rows` rows of inputs.
    pub fn columns(&self, inputs: &[ArrayRef], rows: usize, context: &Context<'_>) -> Result<Vec<ArrayRef>> {
        let computed = self.computed.as_ref().map(|compiled| compiled.evaluate(inputs, rows, context.parameters));
        let computed = computed.transpose()?.unwrap_or_default();
        let column = |(cell, sql_type): &(Cell, SqlType)| match cell {
            Cell::Input(index) => Ok(Arc::clone(&inputs[*index])),
            Cell::Computed(index) => Ok(Arc::clone(&computed[*index])),
            Cell::Next(identity) => {
                let mut column = ColumnBuilder::new(*sql_type, rows);
                next_values(identity, rows, *sql_type, context).try_for_each(|value| column.push(&value?))?;
                Ok(column.finish())
            }
            scalar => ColumnBuilder::repeat(*sql_type, &scalar.value(*sql_type, context)?, rows),
        };
        self.cells.iter().map(column).collect()
    }
}

impl Cell {
    /// The value of a cell that is the same for every row.
    #[inline]
    fn value<'a>(&'a self, sql_type: SqlType, context: &Context<'a>) -> Result<Value<'a>> {
        match self {
            Self::Constant(value) => Ok(value.borrowed()),
            Self::Now if sql_type == SqlType::Timestamp => context.zone.local(context.now.0).map(Value::Int),
            Self::Now => Ok(Value::Int(context.now.0)),
            Self::Parameter(index, from) | Self::Direct(index, from) => {
                let value = match context.encoded.get(*index) {
                    Some(encoded) => encoded.read(*index, *from, context.zone)?,
                    None => context.parameters.get(*index).ok_or_else(|| missing_parameter(*index))?.borrowed(),
                };
                sql_type.assign(*from, value).unwrap_or_else(|| Err(SqlError::internal("no cast")))
            }
            Self::Next(identity) => next_values(identity, 1, sql_type, context).next().unwrap_or(Ok(Value::Null)),
            Self::Input(_) | Self::Computed(_) => Err(SqlError::internal("a cell needs its row")),
        }
    }
}

fn next_values(
    identity: &Identity,
    count: usize,
    sql_type: SqlType,
    context: &Context<'_>,
) -> impl Iterator<Item = Result<Value<'static>>> + use<> {
    let Identity { counter, first: start, increment, .. } = *identity;
    let first = context.shared.store.draw(counter, count as u64);
    (0..count).map(move |drawn| {
        let value = i64::try_from((i128::from(first) + drawn as i128) * i128::from(increment) + i128::from(start));
        let fitted = value.ok().and_then(|value| sql_type.assign(SqlType::BigInt, Value::Int(value))?.ok());
        fitted.ok_or_else(|| {
            SqlState::SEQUENCE_GENERATOR_LIMIT_EXCEEDED
                .error(format!("an identity column has used up the values of {sql_type}"))
        })
    })
}

/// The place among all the inputs' columns of the one that `expr` names, if it names exactly one.
fn find_input(inputs: &[Input], expr: &Expr) -> Option<usize> {
    let (qualifier, name) = tree::as_column(expr)?;
    let columns = inputs.iter().flat_map(|input| input.columns.iter().map(|(name, _)| (&input.qualifier, name)));
    let is_named =
        |(table, column): (&String, &String)| *column == name && qualifier.as_ref().is_none_or(|it| it == table);
    let mut found = columns.enumerate().filter(|(_, column)| is_named(*column)).map(|(index, _)| index);
    found.next().filter(|_| found.next().is_none())
}

/// `None` leaves the expression, and any error in it, to the query engine.
fn plain_cell(planner: &mut Planner<'_>, expr: &Expr, wanted: SqlType) -> Option<Cell> {
    if let Some(identity) = build::as_next_value(expr) {
        return Some(Cell::Next(identity));
    }
    if let Some(index) = tree::as_parameter(expr) {
        let from = planner.parameter(index, wanted);
        if from == wanted || from == without_limits(wanted) {
            return Some(Cell::Direct(index, from));
        }
        let needs_zone = planner.zone() != Zone::UTC && [from, wanted].contains(&SqlType::TimestampTz);
        return (wanted.assign(from, Value::Null).is_some() && !needs_zone).then_some(Cell::Parameter(index, from));
    }
    if let Expr::Function(call) = expr {
        let is_now = match &call.args {
            FunctionArguments::None => call.name.to_string().eq_ignore_ascii_case("current_timestamp"),
            _ => call.to_string().eq_ignore_ascii_case("now()"),
        };
        return (is_now && matches!(wanted, SqlType::TimestampTz | SqlType::Timestamp)).then_some(Cell::Now);
    }
    literal(expr, wanted, planner.zone()).map(Cell::Constant)
}

/// A literal as a value of `wanted`, where reading its text as that type is just what an assignment would do.
pub(crate) fn literal(expr: &Expr, wanted: SqlType, zone: Zone) -> Option<Value<'static>> {
    let parse = |text: &str| wanted.parse_text_in(text, zone).ok().map(Value::into_owned);
    let is_exact = wanted.is_number() && !matches!(wanted, SqlType::Real | SqlType::Double);
    match expr {
        Expr::Value(literal) => match &literal.value {
            ast::Value::Null => Some(Value::Null),
            ast::Value::Boolean(value) if wanted == SqlType::Boolean => Some(Value::Boolean(*value)),
            ast::Value::Number(digits, _) if wanted.is_number() => parse(digits),
            ast::Value::SingleQuotedString(text) => parse(text),
            _ => None,
        },
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } if is_exact => match &**expr {
            Expr::Value(literal) if let ast::Value::Number(digits, _) = &literal.value => parse(&format!("-{digits}")),
            _ => None,
        },
        _ => None,
    }
}
