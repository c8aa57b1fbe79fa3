//! Declares a table of the catalog: what it has a row for, and each column's type and value.
//!
//! ```text
//! table!(2615 pg_namespace, for schema in |d| &d.schemas, { oid: Oid = schema.oid, nspname: Text = schema.name })
//! table!(3501 pg_enum, { oid: Oid, enumlabel: Text })      // has no rows
//! ```
//!
//! - A table has PostgreSQL's own OID. What is a view there has one from [`FIRST_VIEW`] on.
//! - PostgreSQL's `name`, `aclitem` and `pg_node_tree` are `text` here, and its `xid` is `oid`.

use arrow::array::ArrayRef;
pub(super) use tricklehouse_types::SqlType::{
    BigInt as Int8, Boolean as Bool, Bytea, Integer as Int4, Letter, Oid, Real, SmallInt as Int2, Text, TimestampTz,
};
use tricklehouse_types::{ColumnBuilder, Registry, Result, SqlType, Value};

use super::Directory;

pub(super) const FIRST_VIEW: u32 = 12_000;

pub(super) const PROC: SqlType = SqlType::Reg(Registry::Proc);
pub(super) const TEXTS: SqlType = SqlType::TEXT_ARRAY;
pub(super) const INT2S: SqlType = SqlType::INT2_ARRAY;
pub(super) const OIDS: SqlType = SqlType::OID_ARRAY;
pub(super) const LETTERS: SqlType = SqlType::LETTER_ARRAY;
pub(super) const INT2_VECTOR: SqlType = SqlType::INT2_VECTOR;
pub(super) const OID_VECTOR: SqlType = SqlType::OID_VECTOR;

pub(super) const NULL: Value<'static> = Value::Null;

/// Some columns, and the number of rows.
pub(super) type Columns = (Vec<ArrayRef>, usize);

pub(super) struct Table {
    pub oid: u32,
    pub name: &'static str,
    pub columns: &'static [(&'static str, SqlType)],
    /// Gives the columns at these places.
    pub compute: fn(&Directory, &[usize]) -> Result<Columns>,
}

macro_rules! table {
    ($oid:literal $name:ident, { $($column:ident: $type:ident),* $(,)? }) => {{
        const COLUMNS: &[(&str, tricklehouse_types::SqlType)] = &[$((stringify!($column), $type)),*];
        let compute = |_: &_, wanted: &_| Ok(no_rows(COLUMNS, wanted));
        Table { oid: $oid, name: stringify!($name), columns: COLUMNS, compute }
    }};
    (
        $oid:literal $name:ident, for $row:pat in |$directory:ident| $rows:expr,
        { $($column:ident: $type:ident = $value:expr),* $(,)? }
    ) => {{
        const COLUMNS: &[(&str, tricklehouse_types::SqlType)] = &[$((stringify!($column), $type)),*];
        // Most columns read only a part of their row.
        #[allow(unused_variables)]
        fn compute($directory: &super::Directory, wanted: &[usize]) -> tricklehouse_types::Result<Columns> {
            let rows: Vec<_> = $rows.into_iter().collect();
            let cells = [$(cell(&rows, |row, of, out| {
                let $row = row;
                out.push(&Cell::value(&$value, of)?)
            })),*];
            columns(&rows, COLUMNS, &cells, wanted)
        }
        Table { oid: $oid, name: stringify!($name), columns: COLUMNS, compute }
    }};
}
pub(super) use table;

type PushCell<'a, R> = Box<dyn Fn(&R, SqlType, &mut ColumnBuilder) -> Result<()> + 'a>;

/// Tells the compiler the type of a closure's row.
pub(super) fn cell<'a, R>(
    _: &[R],
    push: impl Fn(&R, SqlType, &mut ColumnBuilder) -> Result<()> + 'a,
) -> PushCell<'a, R> {
    Box::new(push)
}

pub(super) fn columns<R>(
    rows: &[R],
    types: &[(&str, SqlType)],
    cells: &[PushCell<'_, R>],
    wanted: &[usize],
) -> Result<Columns> {
    let column = |&at: &usize| {
        let (of, push) = (types[at].1, &cells[at]);
        let mut column = ColumnBuilder::new(of, rows.len());
        rows.iter().try_for_each(|row| push(row, of, &mut column)).map(|()| column.finish())
    };
    Ok((wanted.iter().map(column).collect::<Result<_>>()?, rows.len()))
}

pub(super) fn no_rows(columns: &[(&str, SqlType)], wanted: &[usize]) -> Columns {
    (wanted.iter().map(|at| ColumnBuilder::new(columns[*at].1, 0).finish()).collect(), 0)
}

/// What can stand for a value of the type `of`.
pub(super) trait Cell {
    fn value(&self, of: SqlType) -> Result<Value<'_>>;
}

macro_rules! cells {
    ($($($type:ty),+: |$it:ident| $value:expr;)*) => {
        $($(impl Cell for $type {
            fn value(&self, _: SqlType) -> Result<Value<'_>> {
                let $it = self;
                Ok($value)
            }
        })+)*
    };
}

cells! {
    bool: |it| Value::Boolean(*it);
    i16, i32, u32: |it| Value::Int((*it).into());
    i64: |it| Value::Int(*it);
    usize: |it| Value::Int(*it as i64);
    f64: |it| Value::Float(*it);
    str: |it| it.into();
    String: |it| it.as_str().into();
    Value<'_>: |it| it.borrowed();
}

impl<T: Cell + ?Sized> Cell for &T {
    fn value(&self, of: SqlType) -> Result<Value<'_>> {
        T::value(self, of)
    }
}

impl<T: Cell> Cell for Option<T> {
    fn value(&self, of: SqlType) -> Result<Value<'_>> {
        self.as_ref().map_or(Ok(Value::Null), |present| present.value(of))
    }
}

impl<T: Cell> Cell for Vec<T> {
    fn value(&self, of: SqlType) -> Result<Value<'_>> {
        of.array_value(self.iter().map(|element| element.value(of.element().unwrap_or(of))))
    }
}

/// As `information_schema` says it.
pub(super) fn yes_or_no(truth: bool) -> &'static str {
    if truth { "YES" } else { "NO" }
}
