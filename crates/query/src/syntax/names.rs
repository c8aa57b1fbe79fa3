//! Identifiers, and the names that PostgreSQL gives to columns that were not named.

use datafusion::sql::sqlparser::ast::{self, Expr, SelectItem, SetExpr, TrimWhereField};
use tricklehouse_types::{Result, SqlError, SqlType};

use super::types::cast_type;

/// The name that an identifier stands for: as written if it is quoted, otherwise in lower case.
pub fn identifier(ident: &ast::Ident) -> String {
    if ident.quote_style.is_some() { ident.value.clone() } else { ident.value.to_ascii_lowercase() }
}

/// The parts of a name such as `system.parts`.
pub fn parts(name: &ast::ObjectName) -> Result<Vec<String>> {
    let part = |part: &ast::ObjectNamePart| part.as_ident().map(identifier);
    name.0.iter().map(part).collect::<Option<_>>().ok_or_else(|| SqlError::unsupported(format!("the name {name}")))
}

/// The name of a function or a type, without the schema that the built-in ones are in.
pub fn built_in(name: &ast::ObjectName) -> Result<String> {
    let parts = parts(name)?;
    Ok(match parts.as_slice() {
        [schema, name] if schema == "pg_catalog" => name.clone(),
        _ => parts.join("."),
    })
}

/// The name of the column that `expr` gives.
pub fn column_name(expr: &Expr) -> String {
    own_name(expr).or_else(|| fallback_name(expr).map(str::to_owned)).unwrap_or_else(|| "?column?".to_owned())
}

/// The name of a column or a function, which survives a cast.
fn own_name(expr: &Expr) -> Option<String> {
    let name = match expr {
        Expr::Identifier(ident) => return Some(identifier(ident)),
        Expr::CompoundIdentifier(idents) => return idents.last().map(identifier),
        Expr::Function(function) => return parts(&function.name).ok()?.pop(),
        Expr::Nested(expr) | Expr::Cast { expr, .. } | Expr::Collate { expr, .. } => return own_name(expr),
        Expr::CompoundFieldAccess { root, access_chain } => {
            let last_field = access_chain.iter().rev().find_map(|step| match step {
                ast::AccessExpr::Dot(field) => Some(field),
                ast::AccessExpr::Subscript(_) => None,
            });
            return own_name(last_field.unwrap_or(root));
        }
        Expr::Case { else_result, .. } => return own_name(else_result.as_ref()?),
        Expr::Subquery(query) => return first_column(&query.body),
        Expr::Exists { negated: false, .. } => "exists",
        Expr::Array(_) => "array",
        Expr::Tuple(_) => "row",
        Expr::BinaryOp { op: ast::BinaryOperator::Overlaps, .. } => "overlaps",
        Expr::Extract { .. } => "extract",
        Expr::Ceil { .. } => "ceil",
        Expr::Floor { .. } => "floor",
        Expr::Position { .. } => "position",
        Expr::Overlay { .. } => "overlay",
        Expr::AtTimeZone { .. } => "timezone",
        Expr::Substring { shorthand: true, .. } => "substr",
        Expr::Substring { .. } => "substring",
        Expr::Trim { trim_where, .. } => trim_function(trim_where.as_ref()),
        _ => return None,
    };
    Some(name.to_owned())
}

pub fn trim_function(side: Option<&TrimWhereField>) -> &'static str {
    match side {
        Some(TrimWhereField::Leading) => "ltrim",
        Some(TrimWhereField::Trailing) => "rtrim",
        Some(TrimWhereField::Both) | None => "btrim",
    }
}

fn first_column(body: &SetExpr) -> Option<String> {
    match body {
        SetExpr::Select(select) => match select.projection.first()? {
            SelectItem::UnnamedExpr(expr) => Some(column_name(expr)),
            SelectItem::ExprWithAlias { alias, .. } => Some(identifier(alias)),
            _ => None,
        },
        SetExpr::Query(query) => first_column(&query.body),
        SetExpr::SetOperation { left, .. } => first_column(left),
        SetExpr::Values(_) => Some("column1".to_owned()),
        _ => None,
    }
}

fn fallback_name(expr: &Expr) -> Option<&'static str> {
    match expr {
        Expr::Nested(expr) | Expr::Collate { expr, .. } | Expr::CompoundFieldAccess { root: expr, .. } => {
            fallback_name(expr)
        }
        Expr::Case { .. } => Some("case"),
        Expr::Interval(_) => Some("interval"),
        Expr::Cast { data_type, .. } | Expr::TypedString(ast::TypedString { data_type, .. }) => {
            cast_type(data_type).ok().map(|(to, _)| catalog_name(to))
        }
        _ => None,
    }
}

/// The `pg_type.typname` of a type, or of its elements.
pub fn catalog_name(sql_type: SqlType) -> &'static str {
    match sql_type {
        SqlType::Boolean => "bool",
        SqlType::SmallInt => "int2",
        SqlType::Integer => "int4",
        SqlType::BigInt => "int8",
        SqlType::Real => "float4",
        SqlType::Double => "float8",
        SqlType::Decimal { .. } | SqlType::Numeric => "numeric",
        SqlType::Text => "text",
        SqlType::Varchar(_) => "varchar",
        SqlType::Char(_) => "bpchar",
        SqlType::Bytea => "bytea",
        SqlType::Date => "date",
        SqlType::Time => "time",
        SqlType::Timestamp => "timestamp",
        SqlType::TimestampTz => "timestamptz",
        SqlType::Interval => "interval",
        SqlType::Uuid => "uuid",
        SqlType::Json => "json",
        SqlType::Jsonb => "jsonb",
        SqlType::Oid => "oid",
        SqlType::Letter => "char",
        SqlType::Reg(registry) => registry.type_name(),
        SqlType::INT2_VECTOR => "int2vector",
        SqlType::OID_VECTOR => "oidvector",
        SqlType::Array(element) => catalog_name(element.sql_type()),
    }
}
