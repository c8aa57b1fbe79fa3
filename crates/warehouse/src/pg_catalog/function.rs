//! Declares a function of the catalog: the types that each argument may have, and how it computes.

use std::sync::Arc;

use tricklehouse_query::Function;
use tricklehouse_types::{Result, SqlType, Value};

use super::Directory;
use super::objects::Relation;

/// The types that one argument may have, the preferred one first. With `None`, it may be left out.
pub(super) type Takes = &'static [Option<SqlType>];

pub(super) const OID: Takes = &[Some(SqlType::Oid)];
pub(super) const TEXT: Takes = &[Some(SqlType::Text)];
pub(super) const INTEGER: Takes = &[Some(SqlType::Integer)];
pub(super) const NAME_OR_OID: Takes = &[Some(SqlType::Text), Some(SqlType::Oid)];
pub(super) const MAYBE_TEXT: Takes = &[None, Some(SqlType::Text)];
pub(super) const MAYBE_INTEGER: Takes = &[None, Some(SqlType::Integer)];
pub(super) const MAYBE_FLAG: Takes = &[None, Some(SqlType::Boolean)];

type Body = fn(&Directory, &Arguments<'_>) -> Result<Value<'static>>;

pub(super) struct Declared {
    pub name: &'static str,
    takes: &'static [Takes],
    result: SqlType,
    takes_nulls: bool,
    body: Body,
}

pub(super) const fn function(name: &'static str, takes: &'static [Takes], result: SqlType, body: Body) -> Declared {
    Declared { name, takes, result, takes_nulls: false, body }
}

impl Declared {
    pub const fn taking_nulls(self) -> Self {
        Self { takes_nulls: true, ..self }
    }

    pub fn signatures(&self, directory: &Arc<Directory>) -> Vec<Function> {
        let extend = |lists: Vec<Vec<_>>, takes: &Takes| {
            lists.iter().flat_map(|list| takes.iter().map(move |next| [&list[..], &[*next]].concat())).collect()
        };
        let Self { name, result, takes_nulls, body, .. } = *self;
        let signature = |places: Vec<Option<SqlType>>| {
            let (arguments, directory) = (places.iter().copied().flatten().collect(), Arc::clone(directory));
            let body = Arc::new(move |given: &[Value<'_>]| {
                let mut given = given.iter();
                let all =
                    places.iter().map(|place| place.and_then(|_| given.next()).map_or(Value::Null, Value::borrowed));
                body(&directory, &Arguments(all.collect()))
            });
            Function { name, arguments, result, takes_nulls, body }
        };
        self.takes.iter().fold(vec![Vec::new()], extend).into_iter().map(signature).collect()
    }
}

/// The arguments of one call, with a NULL for each that was left out.
pub(super) struct Arguments<'a>(Vec<Value<'a>>);

impl Arguments<'_> {
    pub fn value(&self, at: usize) -> &Value<'_> {
        &self.0[at]
    }

    pub fn int(&self, at: usize) -> Option<i64> {
        if let Value::Int(value) = self.0[at] { Some(value) } else { None }
    }

    pub fn text(&self, at: usize) -> Option<&str> {
        if let Value::Text(text) = &self.0[at] { Some(text) } else { None }
    }

    pub fn flag(&self, at: usize) -> bool {
        self.0[at] == Value::Boolean(true)
    }

    /// 0, which nothing has, if it is not one.
    pub fn oid(&self, at: usize) -> u32 {
        self.int(at).unwrap_or(0) as u32
    }

    /// The OID that is given, as such or in digits, or else the one that `find` has for the name.
    pub fn identified(&self, at: usize, find: impl FnOnce(&str) -> Result<u32>) -> Result<u32> {
        match self.text(at) {
            Some("-") => Ok(0),
            Some(name) => name.parse().or_else(|_| find(name)),
            None => Ok(self.oid(at)),
        }
    }

    /// A name that means nothing is an error, and such an OID is `None`.
    pub fn relation<'d>(&self, at: usize, d: &'d Directory) -> Result<Option<&'d Relation>> {
        Ok(d.relations.get(&self.identified(at, |name| Ok(d.relation_in(name)?.oid))?))
    }
}

pub(super) fn truth(known: Option<bool>) -> Result<Value<'static>> {
    Ok(known.map_or(Value::Null, Value::Boolean))
}
