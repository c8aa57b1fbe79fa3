//! Calls of functions: tells scalar ones from aggregates and window functions, and resolves the scalar ones.

use datafusion::logical_expr::Expr;
use datafusion::sql::sqlparser::ast::{self, DuplicateTreatment, FunctionArg, FunctionArgExpr, FunctionArguments};
use tricklehouse_types::{Registry, Result, SqlError, SqlState, SqlType};

use super::conditional::case;
use super::moment::to_precision;
use super::pattern::padded;
use super::row::with_rows_as_expressions;
use super::typed::{Kind, Typed};
use super::{Analyzer, refuse, window};
use crate::functions::arithmetic::Arithmetic;
use crate::functions::cast::{Coercion, is_integer, is_text};
use crate::functions::concat::{Joining, joined};
use crate::functions::decimal::Shape;
use crate::functions::kernel::Kernel;
use crate::functions::{
    LACKING, Overload, aggregate, array_build, array_edit, math, of_any_type, order, ranked, sets, stock, text,
    usual_name,
};
use crate::syntax::names::built_in;
use crate::syntax::types::named;

/// The OID of the type of a constant that has none yet.
const UNKNOWN: u32 = 705;

/// A call's syntax, taken apart.
pub struct Call<'a> {
    pub name: &'a str,
    pub arguments: Vec<&'a ast::Expr>,
    /// `count(*)`.
    pub star: bool,
    pub distinct: bool,
    pub order_by: &'a [ast::OrderByExpr],
    pub within_group: &'a [ast::OrderByExpr],
    pub filter: Option<&'a ast::Expr>,
    pub over: Option<&'a ast::WindowType>,
}

/// Arguments that are plain expressions, given in order.
pub fn plain_arguments(arguments: &[FunctionArg]) -> Result<Vec<&ast::Expr>> {
    let plain = |argument| match argument {
        &FunctionArg::Unnamed(FunctionArgExpr::Expr(ref expr)) => Ok(expr),
        _ => Err(SqlError::unsupported(format!("the argument {argument}"))),
    };
    arguments.iter().map(plain).collect()
}

impl<'a> Call<'a> {
    fn new(name: &'a str, function: &'a ast::Function) -> Result<Self> {
        refuse([
            (function.null_treatment.is_some(), "IGNORE NULLS or RESPECT NULLS"),
            (function.parameters != FunctionArguments::None, "a second list of arguments"),
            (matches!(function.args, FunctionArguments::Subquery(_)), "a bare query as an argument"),
        ])?;
        let mut call = Self {
            name,
            arguments: Vec::new(),
            star: false,
            distinct: false,
            order_by: &[],
            within_group: &function.within_group,
            filter: function.filter.as_deref(),
            over: function.over.as_ref(),
        };
        if let FunctionArguments::List(list) = &function.args {
            call.distinct = list.duplicate_treatment == Some(DuplicateTreatment::Distinct);
            call.star = list.args == [FunctionArg::Unnamed(FunctionArgExpr::Wildcard)];
            call.arguments = if call.star { Vec::new() } else { plain_arguments(&list.args)? };
            for clause in &list.clauses {
                match clause {
                    ast::FunctionArgumentClause::OrderBy(keys) => call.order_by = keys,
                    _ => return Err(SqlError::unsupported(clause)),
                }
            }
        }
        Ok(call)
    }
}

impl Analyzer<'_> {
    pub(super) fn function(&mut self, function: &ast::Function) -> Result<Typed> {
        let name = built_in(&function.name)?;
        if let Some(function) = with_rows_as_expressions(function) {
            return self.function(&function);
        }
        if let ("array", FunctionArguments::Subquery(query)) = (name.as_str(), &function.args) {
            return self.array_of_rows(query);
        }
        if let ("make_interval", FunctionArguments::List(list), None) = (name.as_str(), &function.args, &function.over)
        {
            return self.make_interval(&list.args);
        }
        let call = Call::new(usual_name(&name), function)?;
        if aggregate::exists(call.name) {
            return self.aggregate(&call);
        }
        if window::exists(call.name) {
            return self.window_function(&call);
        }
        let called = |this: &mut Self| {
            let arguments = this.arguments_of(call.name, call.arguments)?;
            if sets::exists(call.name) { this.set_value(call.name, arguments) } else { this.call(call.name, arguments) }
        };
        let value = if call.name == "coalesce" { self.without_sets("COALESCE", called) } else { called(self) }?;
        let ordered = !call.order_by.is_empty() || !call.within_group.is_empty();
        if call.star || call.distinct || ordered || call.filter.is_some() || call.over.is_some() {
            let message = format!("{name} is not an aggregate or a window function, but was called as one");
            return Err(SqlState::WRONG_OBJECT_TYPE.error(message));
        }
        Ok(value)
    }

    pub(super) fn call(&mut self, name: &str, arguments: Vec<Typed>) -> Result<Typed> {
        let kinds: Vec<_> = arguments.iter().map(|argument| argument.kind).collect();
        self.try_call(name, arguments)?.ok_or_else(|| undefined_function(name, kinds))
    }

    /// `None` if no scalar function of this name takes these arguments.
    pub(super) fn try_call(&mut self, name: &str, mut arguments: Vec<Typed>) -> Result<Option<Typed>> {
        match (name, arguments.len()) {
            (_, 0) if let Some(value) = self.session_value(name)? => Ok(Some(value)),
            ("current_timestamp" | "localtimestamp" | "localtime", 1)
                if let Some(places) = arguments[0].written_integer() =>
            {
                Ok(self.session_value(name)?.map(|now| to_precision(now, places as u64)))
            }
            ("current_setting", 1 | 2) if !arguments.iter().any(|it| it.expr.any_column_refs()) => {
                self.current_setting(arguments)
            }
            _ if let Some(kernel) = self.catalog_function(name, &arguments)? => self.apply(kernel, arguments).map(Some),
            ("age", 1) => {
                arguments.insert(0, self.call("current_date", Vec::new())?);
                self.try_call(name, arguments)
            }
            ("current_schemas", 1) => self.current_schemas(arguments),
            ("coalesce", 1..) => self.coalesce(arguments).map(Some),
            ("nullif", 2) => self.null_if(arguments.remove(0), arguments.remove(0)).map(Some),
            ("mod", 2) => self.arithmetic(Arithmetic::Remainder, arguments.remove(0), arguments.remove(0)),
            ("greatest" | "least", 1..) => self.extreme(name, arguments),
            ("concat", 1..) | ("concat_ws", 2..) => self.concat(name, arguments).map(Some),
            ("octet_length", 1) if matches!(arguments[0].kind, Kind::Scalar(SqlType::Char(_))) => {
                self.try_call(name, vec![padded(arguments.remove(0))])
            }
            ("pg_typeof", 1) => {
                let (oid, name) =
                    (arguments[0].kind.scalar().map_or(UNKNOWN, SqlType::oid), arguments[0].kind.to_string());
                Ok(Some(Typed::constant(Registry::value(oid, Some(&name)), SqlType::Reg(Registry::Type))))
            }
            ("gen_random_uuid", 0) => {
                let text = Typed::new(stock::call("uuid", Vec::new(), &[], SqlType::Text)?, SqlType::Text);
                Ok(Some(Typed::new(self.coerce(text, SqlType::Uuid, Coercion::Explicit)?, SqlType::Uuid)))
            }
            ("json_extract_path" | "jsonb_extract_path", 2..) => self.at_path("#>", arguments).map(Some),
            ("json_extract_path_text" | "jsonb_extract_path_text", 2..) => self.at_path("#>>", arguments).map(Some),
            (_, count) if let Some(signature) = array_edit::Signature::find(name, count) => {
                self.edited_array(&signature, arguments)
            }
            _ if let Some(kernel) = of_any_type(name, settled_types(&arguments)) => {
                self.apply(kernel, arguments).map(Some)
            }
            (_, 1..) if let Kind::Scalar(of @ SqlType::Array(_)) = arguments[0].kind => {
                self.array_function(name, of, arguments)
            }
            ("date" | "text" | "bool" | "int2" | "int4" | "int8" | "float4" | "float8" | "timestamptz" | "uuid", 1) => {
                let to = named(name)?;
                Ok(self.try_coerce(arguments.remove(0), to, Coercion::Explicit)?.map(|value| Typed::new(value, to)))
            }
            ("scale", 1) if let Some(Shape { scale, .. }) = arguments[0].shape() => {
                refuse([(arguments[0].kind == Kind::Scalar(SqlType::Numeric), "the scale of a bare numeric")])?;
                let scale = Typed::constant(i64::from(scale).into(), SqlType::Integer);
                Ok(Some(Typed {
                    expr: case(vec![(arguments.remove(0).expr.is_not_null(), scale.expr)], None),
                    ..scale
                }))
            }
            _ if let Some(value) = self.decimal_function(name, &arguments)? => Ok(Some(value)),
            _ => {
                let overload = Overload::scalar(name, &given_types(&arguments));
                overload.map(|overload| self.call_overload(overload, arguments)).transpose()
            }
        }
    }

    pub(super) fn call_overload(&mut self, overload: &Overload, arguments: Vec<Typed>) -> Result<Typed> {
        Ok(Typed::new(overload.call(self.coerce_arguments(overload, arguments)?, self.zone)?, overload.result))
    }

    /// The call of `kernel`, whose arguments' types `arguments` can be given.
    pub(super) fn apply(&mut self, kernel: Kernel, arguments: Vec<Typed>) -> Result<Typed> {
        let taken = arguments.into_iter().zip(&kernel.arguments);
        let arguments =
            taken.map(|(argument, to)| self.coerce(argument, *to, Coercion::Implicit)).collect::<Result<_>>()?;
        Ok(Typed::call(kernel.in_zone(self.zone), arguments))
    }

    /// A document, and the steps of a path.
    fn at_path(&mut self, operator: &str, mut arguments: Vec<Typed>) -> Result<Typed> {
        let steps = arguments.split_off(1);
        arguments.push(self.apply(array_build::of_items(SqlType::Text, steps.len()), steps)?);
        self.call(operator, arguments)
    }

    pub(super) fn coerce_arguments(&mut self, overload: &Overload, arguments: Vec<Typed>) -> Result<Vec<Expr>> {
        let taken = arguments.into_iter().zip(overload.arguments);
        taken.map(|(argument, to)| self.coerce(argument, *to, Coercion::Implicit)).collect()
    }

    /// A function such as `round`, whose result keeps a scale that follows from its arguments.
    fn decimal_function(&mut self, name: &str, arguments: &[Typed]) -> Result<Option<Typed>> {
        let (value, places) = match arguments {
            [value] if !value.kind.scalar().is_some_and(is_integer) => (value, None),
            [value, places] if let Some(places) = places.written_integer() => (value, Some(places)),
            _ => return Ok(None),
        };
        let Some(kernel) = value.shape().and_then(|shape| math::of_decimal(name, shape, places)) else {
            return Ok(None);
        };
        self.apply(kernel, arguments.to_vec()).map(Some)
    }

    fn extreme(&mut self, name: &str, arguments: Vec<Typed>) -> Result<Option<Typed>> {
        let (values, Kind::Scalar(sql_type)) = self.unify(&name.to_uppercase(), arguments)? else { return Ok(None) };
        if sql_type == SqlType::Interval || order::has_key(sql_type) {
            return Ok(Some(Typed::call(ranked::extreme(name == "greatest", sql_type, values.len()), values)));
        }
        let types = vec![sql_type; values.len()];
        Ok(Some(Typed::new(stock::call(name, values, &types, sql_type)?, sql_type)))
    }

    fn concat(&mut self, name: &str, arguments: Vec<Typed>) -> Result<Typed> {
        // A separator is text, and so loses its padding.
        let keeps_padding = |at: usize| at > 0 || name == "concat";
        let texts = arguments.into_iter().enumerate().map(|(at, argument)| match argument.kind {
            Kind::Scalar(of) if !is_text(of) || (matches!(of, SqlType::Char(_)) && keeps_padding(at)) => {
                Ok(text::shown(of).in_zone(self.zone).call(vec![argument.expr]))
            }
            _ => self.coerce(argument, SqlType::Text, Coercion::Explicit),
        });
        let joining = if name == "concat" { Joining::Plain } else { Joining::Separated };
        Ok(Typed::new(joined(joining, texts.collect::<Result<_>>()?), SqlType::Text))
    }
}

/// The arguments' types as [`Overload::scalar`] takes them.
pub fn given_types(arguments: &[Typed]) -> Vec<Option<SqlType>> {
    arguments.iter().map(|argument| argument.kind.scalar()).collect()
}

/// The same, where what has no type yet is text.
pub fn settled_types(arguments: &[Typed]) -> Vec<SqlType> {
    arguments.iter().map(|argument| argument.kind.scalar().unwrap_or(SqlType::Text)).collect()
}

pub fn undefined_function(name: &str, kinds: impl IntoIterator<Item = Kind>) -> SqlError {
    if LACKING.split(' ').any(|lacking| lacking == name) {
        return SqlError::unsupported(format!("function {name}"));
    }
    let kinds: Vec<_> = kinds.into_iter().map(|kind| kind.to_string()).collect();
    SqlState::UNDEFINED_FUNCTION
        .error(format!("function {name}({}) does not exist", kinds.join(", ")))
        .with_hint("No function matches the given name and argument types. You might need to add explicit type casts.")
}
