//! `GRANT`, `REVOKE` and `ALTER DEFAULT PRIVILEGES`.

use tricklehouse_store::Privileges;
use tricklehouse_types::{Result, SqlError, SqlState};

use super::{Define, Name, RoleName, Words};

pub(crate) struct GrantStatement {
    pub what: Granted,
    pub grantees: Vec<RoleName>,
    pub revokes: bool,
    /// The right to pass it on is granted too, or is all that is revoked.
    pub with_option: bool,
    pub cascade: bool,
}

pub(crate) enum Granted {
    Roles(Vec<RoleName>),
    Privileges(Vec<Item>, Objects),
}

/// Some privileges on a whole object, or on the columns named. `None` is all of them.
pub(crate) type Item = (Option<Privileges>, Vec<String>);

pub(crate) enum Objects {
    Tables(Vec<Name>),
    TablesIn(Vec<String>),
    Schemas(Vec<String>),
    Databases(Vec<String>),
    /// Those that `creators` will make in `schemas`. With none, that is the current role, and anywhere.
    Future {
        kind: Privileges,
        creators: Vec<RoleName>,
        schemas: Vec<String>,
    },
    /// All the sequences or functions in these schemas, now or to come. Nobody can create one.
    NoneIn {
        schemas: Vec<String>,
        is_future: bool,
    },
}

impl Words {
    pub(super) fn grant(&mut self) -> Result<Option<Define>> {
        let mut future = self.eat("alter default privileges").then(|| (Vec::new(), Vec::new()));
        while let Some((creators, schemas)) = &mut future {
            match () {
                () if self.eat("for role") || self.eat("for user") => creators.extend(self.list(Self::role_name)?),
                () if self.eat("in schema") => schemas.extend(self.list(Self::label)?),
                () => break,
            }
        }
        let revokes = self.eat("revoke");
        if !revokes && !self.eat("grant") {
            return if future.is_some() { Err(self.unexpected()) } else { Ok(None) };
        }
        let only_option = ["grant", "admin"].into_iter().find(|it| revokes && self.eat(&format!("{it} option for")));
        let words = self.list(|words| {
            let word = words.identifier()?;
            words.skip_one_of(&["privileges"]);
            Ok((word, words.optionally_bracketed(Self::label)?))
        })?;
        let (what, option) = match () {
            () if self.eat("on") => {
                let objects = match future {
                    Some((creators, schemas)) => self.future_objects(creators, schemas)?,
                    None => self.objects()?,
                };
                let words = words.into_iter().filter(|_| !matches!(objects, Objects::NoneIn { .. }));
                (Granted::Privileges(words.map(item).collect::<Result<_>>()?, objects), "grant")
            }
            () if future.is_some() || words.iter().any(|(_, columns)| !columns.is_empty()) => {
                return Err(self.unexpected());
            }
            () => (Granted::Roles(words.into_iter().map(|(name, _)| RoleName::Named(name)).collect()), "admin"),
        };
        if only_option.is_some_and(|given| given != option) {
            return Err(self.unexpected());
        }
        self.expect(if revokes { "from" } else { "to" })?;
        let grantees = self.list(|words| {
            words.skip_one_of(&["group"]);
            words.role_name()
        })?;
        let with_option = if revokes { only_option.is_some() } else { self.eat(&format!("with {option} option")) };
        self.refuse(&["granted by", "with inherit", "with set", "with admin true", "with admin false"])?;
        let cascade = revokes && self.cascades();
        Ok(Some(Define::Grant(GrantStatement { what, grantees, revokes, with_option, cascade })))
    }

    fn objects(&mut self) -> Result<Objects> {
        const OTHERS: [&str; 4] = ["sequences", "functions", "procedures", "routines"];
        Ok(match () {
            () if self.eat("all tables in schema") => Objects::TablesIn(self.list(Self::label)?),
            () if OTHERS.iter().any(|kind| self.eat(&format!("all {kind} in schema"))) => {
                Objects::NoneIn { schemas: self.list(Self::label)?, is_future: false }
            }
            () if self.eat("schema") => Objects::Schemas(self.list(Self::label)?),
            () if self.eat("database") => Objects::Databases(self.list(Self::label)?),
            () => {
                let first = self.upcoming(1);
                self.skip_one_of(&["table"]);
                let tables = self.list(Self::name)?;
                if first != "TABLE" && self.is_at_label() {
                    return Err(SqlError::unsupported(format!("a privilege on a {first}")));
                }
                Objects::Tables(tables)
            }
        })
    }

    fn future_objects(&mut self, creators: Vec<RoleName>, schemas: Vec<String>) -> Result<Objects> {
        Ok(match () {
            () if self.eat("tables") => Objects::Future { kind: Privileges::OF_TABLE, creators, schemas },
            () if self.eat("schemas") => Objects::Future { kind: Privileges::OF_SCHEMA, creators, schemas },
            () if ["sequences", "functions", "routines", "types"].iter().any(|kind| self.eat(kind)) => {
                Objects::NoneIn { schemas, is_future: true }
            }
            () => return Err(self.unexpected()),
        })
    }
}

fn item((word, columns): (String, Vec<String>)) -> Result<Item> {
    let unknown = || SqlState::SYNTAX_ERROR.error(format!("unrecognized privilege type \"{word}\""));
    Ok(match word.as_str() {
        "all" => (None, columns),
        "temp" => (Some(Privileges::TEMPORARY), columns),
        name => (Some(Privileges::named(name).ok_or_else(unknown)?), columns),
    })
}
