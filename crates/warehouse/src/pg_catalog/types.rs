//! The types in the catalog, with their names, and with the functions and operator classes that they point at.
//!
//! Clients tell an array by its `typinput` or `typreceive`, so `pg_proc` has those functions, and no others.

use std::sync::LazyLock;

use tricklehouse_query::sqlparser::parser::Parser;
use tricklehouse_query::{cast_type, catalog_name};
use tricklehouse_types::{Registry, Result, SqlState, SqlType, Value};

use super::PG_CATALOG;
use super::access::FIRST_ROLE;
use super::directory::{CATALOG_NAMESPACE, hashed};
use super::server::{BTREE, DEFAULT_COLLATION, INTERNAL_LANGUAGE};
use super::table::*;
use crate::syntax::Words;

const BPCHAR: u32 = 1042;
const CSTRING: u32 = 2275;
const ANY_ARRAY: u32 = 2277;
const INTERNAL: u32 = 2281;
const NAME: u32 = 19;

/// The types that no value here has, and their lengths. `name` is read as `text`.
const NOMINAL: [(u32, &str, i16); 4] =
    [(NAME, "name", 64), (CSTRING, "cstring", -2), (ANY_ARRAY, "anyarray", -1), (INTERNAL, "internal", 8)];

pub(super) struct Type {
    pub oid: u32,
    pub name: String,
    of: Option<SqlType>,
    length: i16,
}

pub(super) struct Procedure {
    pub oid: u32,
    pub name: String,
    pub argument: u32,
    pub result: u32,
}

static TYPES: LazyLock<Vec<Type>> = LazyLock::new(|| {
    let real =
        SqlType::all().map(|of| Type { oid: of.oid(), name: type_name(of), of: Some(of), length: of.type_length() });
    real.chain(NOMINAL.map(|(oid, name, length)| Type { oid, name: name.into(), of: None, length })).collect()
});

pub(super) static PROCEDURES: LazyLock<Vec<Procedure>> = LazyLock::new(|| {
    let mut all: Vec<_> = TYPES.iter().flat_map(|it| [0, 1, 2, 3].map(|which| it.procedure(which))).collect();
    all.sort_by_key(|procedure| procedure.oid);
    all.dedup_by_key(|procedure| procedure.oid);
    all
});

pub(super) const TABLES: &[Table] = &[
    table!(1247 pg_type, for it in |d| TYPES.iter(), {
        oid: Oid = it.oid, typname: Text = it.name, typnamespace: Oid = CATALOG_NAMESPACE, typowner: Oid = FIRST_ROLE,
        typlen: Int2 = it.length, typbyval: Bool = it.of.is_some_and(is_by_value),
        typtype: Letter = if it.category() == "P" { "p" } else { "b" }, typcategory: Letter = it.category(),
        typispreferred: Bool = it.is_preferred(), typisdefined: Bool = true, typdelim: Letter = ",", typrelid: Oid = 0,
        typsubscript: PROC = no_procedure(), typelem: Oid = it.of.and_then(SqlType::element).map_or(0, SqlType::oid),
        typarray: Oid = it.of.and_then(SqlType::array).map_or(0, SqlType::oid),
        typinput: PROC = it.procedure(0).value(), typoutput: PROC = it.procedure(1).value(),
        typreceive: PROC = it.procedure(2).value(), typsend: PROC = it.procedure(3).value(),
        typmodin: PROC = no_procedure(), typmodout: PROC = no_procedure(), typanalyze: PROC = no_procedure(),
        typalign: Letter = it.of.map_or("c", alignment), typstorage: Letter = it.of.map_or("p", storage),
        typnotnull: Bool = false, typbasetype: Oid = 0, typtypmod: Int4 = -1, typndims: Int4 = 0,
        typcollation: Oid = it.of.map_or(0, collation), typdefaultbin: Text = NULL, typdefault: Text = NULL,
        typacl: TEXTS = NULL,
    }),
    table!(1255 pg_proc, for it in |d| PROCEDURES.iter(), {
        oid: Oid = it.oid, proname: Text = it.name, pronamespace: Oid = CATALOG_NAMESPACE, proowner: Oid = FIRST_ROLE,
        prolang: Oid = INTERNAL_LANGUAGE, procost: Real = 1.0, prorows: Real = 0.0, provariadic: Oid = 0,
        prosupport: PROC = no_procedure(), prokind: Letter = "f", prosecdef: Bool = false, proleakproof: Bool = false,
        proisstrict: Bool = true, proretset: Bool = false, provolatile: Letter = "s", proparallel: Letter = "s",
        pronargs: Int2 = 1, pronargdefaults: Int2 = 0, prorettype: Oid = it.result,
        proargtypes: OID_VECTOR = vec![it.argument], proallargtypes: OIDS = NULL, proargmodes: LETTERS = NULL,
        proargnames: TEXTS = NULL, proargdefaults: Text = NULL, protrftypes: OIDS = NULL, prosrc: Text = it.name,
        probin: Text = NULL, prosqlbody: Text = NULL, proconfig: TEXTS = NULL, proacl: TEXTS = NULL,
    }),
    table!(2616 pg_opclass, for it in |d| SqlType::all().filter(|it| *it == it.storable() && !it.has_unlike_equals()), {
        oid: Oid = operator_class(*it), opcmethod: Oid = BTREE, opcname: Text = format!("{}_ops", type_name(*it)),
        opcnamespace: Oid = CATALOG_NAMESPACE, opcowner: Oid = FIRST_ROLE, opcfamily: Oid = 0,
        opcintype: Oid = it.oid(), opcdefault: Bool = true, opckeytype: Oid = 0,
    }),
];

impl Type {
    fn category(&self) -> &'static str {
        use SqlType::*;
        match self.of {
            None if self.oid != NAME => "P",
            None | Some(Text | Varchar(_) | Char(_)) => "S",
            Some(Boolean) => "B",
            Some(Array(_)) => "A",
            Some(Date | Time | Timestamp | TimestampTz) => "D",
            Some(Interval) => "T",
            Some(Letter) => "Z",
            Some(of) if of.is_number() || of.is_oid() => "N",
            Some(_) => "U",
        }
    }

    fn is_preferred(&self) -> bool {
        matches!(self.of, Some(Bool | Text | Oid | TimestampTz | SqlType::Double | SqlType::Interval))
    }

    /// Its function for input, output, binary input or binary output.
    fn procedure(&self, which: usize) -> Procedure {
        use SqlType::*;
        let (stem, oid) = match self.of {
            Some(of @ Array(_)) if !of.is_vector() => ("array_".into(), ANY_ARRAY),
            Some(Numeric | Date | Time | Timestamp | TimestampTz | Interval | Uuid | Json | Jsonb) | None
                if self.oid != NAME =>
            {
                (format!("{}_", self.name), self.oid)
            }
            _ => (self.name.clone(), self.oid),
        };
        let (suffix, argument, result) =
            [("in", CSTRING, oid), ("out", oid, CSTRING), ("recv", INTERNAL, oid), ("send", oid, Bytea.oid())][which];
        let name = stem + suffix;
        Procedure { oid: hashed(0, "function", &name), name, argument, result }
    }
}

impl Procedure {
    fn value(&self) -> Value<'static> {
        Registry::value(self.oid, Some(&self.name))
    }
}

pub(super) fn no_procedure() -> Value<'static> {
    Registry::value(0, None)
}

/// Its `typname`.
pub(super) fn type_name(of: SqlType) -> String {
    format!("{}{}", if of.element().is_some() && !of.is_vector() { "_" } else { "" }, catalog_name(of))
}

pub(super) fn is_by_value(of: SqlType) -> bool {
    (1..=8).contains(&of.type_length())
}

pub(super) fn alignment(of: SqlType) -> &'static str {
    match (of.element().unwrap_or(of), of.element().is_some()) {
        (Bool | Letter | SqlType::Uuid, false) => "c",
        (Int2, false) => "s",
        (of, _) if of.type_length() == 8 || of == SqlType::Interval => "d",
        _ => "i",
    }
}

pub(super) fn storage(of: SqlType) -> &'static str {
    match of {
        _ if of.type_length() > 0 || of.is_vector() => "p",
        _ if of.is_number() => "m",
        _ => "x",
    }
}

pub(super) fn collation(of: SqlType) -> u32 {
    if matches!(of.element().unwrap_or(of), Text | SqlType::Varchar(_) | SqlType::Char(_)) {
        DEFAULT_COLLATION
    } else {
        0
    }
}

pub(super) fn operator_class(of: SqlType) -> u32 {
    hashed(of.oid(), "operator class", "")
}

pub(super) fn find_type(oid: u32) -> Option<&'static Type> {
    TYPES.iter().find(|it| it.oid == oid)
}

/// As SQL writes a type. A modifier of -1 says that it has none, which for `character` is not the same as not saying.
pub(super) fn format_type(oid: u32, modifier: Option<i32>) -> Option<String> {
    let found = find_type(oid)?;
    let (Some(of), false) = (found.of, oid == NAME) else { return Some(found.name.clone()) };
    if let Some(element) = of.element().filter(|_| !of.is_vector()) {
        return format_type(element.oid(), modifier).map(|element| element + "[]");
    }
    match modifier {
        None if oid == BPCHAR => Some("character".into()),
        Some(..0) if oid == BPCHAR => Some(found.name.clone()),
        _ => SqlType::from_catalog(oid, modifier.unwrap_or(-1)).map(|of| of.to_string()),
    }
}

/// The OID of the type that a text such as `numeric(8,2)[]` names.
pub(super) fn type_in(text: &str) -> Result<u32> {
    let bare = text.trim().trim_start_matches(&format!("{PG_CATALOG}."));
    // Without quotes, `char` is `character`.
    if let Some(found) = TYPES.iter().find(|it| it.name == bare && text.trim() != "char") {
        return Ok(found.oid);
    }
    let mut words = Words::new(text)?;
    let written = words.read(Parser::parse_data_type)?;
    words.expect_end()?;
    match cast_type(&written) {
        Err(error) if error.state() == SqlState::FEATURE_NOT_SUPPORTED => {
            Err(SqlState::UNDEFINED_OBJECT.error(format!("type \"{text}\" does not exist")))
        }
        found => Ok(found?.0.oid()),
    }
}
