//! The statements that steer a session: transactions and settings.

use tricklehouse_query::sqlparser::ast::Expr;
use tricklehouse_query::sqlparser::tokenizer::Token;
use tricklehouse_types::{Result, SqlError};

use super::{Words, tree};

pub(crate) enum Control {
    /// `read_only` is `None` where the statement does not say.
    Begin {
        tag: &'static str,
        read_only: Option<bool>,
    },
    SetTransaction {
        read_only: Option<bool>,
        for_session: bool,
    },
    Commit {
        chain: bool,
    },
    Rollback {
        chain: bool,
    },
    Savepoint(String),
    Release(String),
    RollbackTo(String),
    Set {
        name: String,
        value: SettingValue,
        local: bool,
    },
    /// `None` is all of them.
    Reset(Option<String>),
    Deallocate(Option<String>),
    DiscardAll,
    DiscardTemporary,
    /// A statement, by its tag, that can only undo or postpone what does not exist here.
    Moot(&'static str),
}

pub(crate) enum SettingValue {
    Default,
    Text(String),
    /// As in `SET as_of = now() - interval '1 hour'`.
    Computed(Box<Expr>),
}

impl Words {
    pub(super) fn control(&mut self) -> Result<Option<Control>> {
        if self.eat("set constraints all immediate") || self.eat("set constraints all deferred") {
            // It concerns only constraints that are DEFERRABLE.
            return Ok(Some(Control::Moot("SET CONSTRAINTS")));
        }
        self.refuse(&["commit prepared", "rollback prepared", "set constraints", "set transaction snapshot"])?;
        Ok(Some(match () {
            () if self.eat("begin") => {
                self.skip_one_of(&["work", "transaction"]);
                Control::Begin { tag: "BEGIN", read_only: self.transaction_modes()? }
            }
            () if self.eat("start transaction") => {
                Control::Begin { tag: "START TRANSACTION", read_only: self.transaction_modes()? }
            }
            () if self.eat("commit") || self.eat("end") => Control::Commit { chain: self.chain() },
            () if self.eat("rollback") || self.eat("abort") => match self.chain() {
                false if self.eat("to") => Control::RollbackTo(self.savepoint_name()?),
                chain => Control::Rollback { chain },
            },
            () if self.eat("savepoint") => Control::Savepoint(self.label()?),
            () if self.eat("release") => Control::Release(self.savepoint_name()?),
            () if self.eat("set session characteristics as transaction") => {
                Control::SetTransaction { read_only: self.transaction_modes()?, for_session: true }
            }
            () if self.eat("set transaction") => {
                Control::SetTransaction { read_only: self.transaction_modes()?, for_session: false }
            }
            () if self.eat("set") => self.set()?,
            () if self.eat("reset all") => Control::Reset(None),
            () if self.eat("reset") => Control::Reset(Some(self.setting_name()?)),
            () if self.eat("deallocate") => {
                self.skip_one_of(&["prepare"]);
                Control::Deallocate(if self.eat("all") { None } else { Some(self.label()?) })
            }
            () if self.eat("discard all") => Control::DiscardAll,
            () if self.eat("discard temp") || self.eat("discard temporary") => Control::DiscardTemporary,
            // No kept plan depends on statistics, and no session keeps values of a sequence.
            () if self.eat("discard plans") => Control::Moot("DISCARD PLANS"),
            () if self.eat("discard sequences") => Control::Moot("DISCARD SEQUENCES"),
            // LISTEN is refused, so no session has a channel to leave.
            () if self.eat("unlisten") => {
                if !self.eat_token(&Token::Mul) {
                    self.label()?;
                }
                Control::Moot("UNLISTEN")
            }
            () => return Ok(None),
        }))
    }

    pub(super) fn setting_name(&mut self) -> Result<String> {
        if self.eat("time zone") {
            return Ok("timezone".into());
        }
        if self.eat("transaction isolation level") {
            return Ok("transaction_isolation".into());
        }
        let mut name = self.identifier()?;
        while self.eat_token(&Token::Period) {
            name = format!("{name}.{}", self.identifier()?);
        }
        Ok(name)
    }

    pub fn schema_in_path(&mut self) -> Result<String> {
        if self.eat_token(&Token::Placeholder("$user".into())) { Ok("$user".into()) } else { self.identifier() }
    }

    fn set(&mut self) -> Result<Control> {
        self.refuse(&["session authorization"])?;
        let local = self.eat("local");
        self.skip_one_of(&["session"]);
        let is_zone = self.is_next("time zone");
        let keywords = [("names", "client_encoding"), ("schema", "search_path")];
        let keyword = keywords.into_iter().find(|(word, _)| self.eat(word));
        let name = keyword.map_or_else(|| self.setting_name(), |(_, name)| Ok(name.into()))?;
        if name == "role" && !self.eat("to") {
            self.eat_token(&Token::Eq);
        } else if name != "role" && !is_zone && keyword.is_none() && !self.eat("to") {
            self.expect_token(&Token::Eq)?;
        }
        if self.eat("default") || (is_zone && self.eat("local")) {
            return Ok(Control::Set { name, value: SettingValue::Default, local });
        }
        if is_zone && self.eat("interval") {
            let offset = self.word()?;
            let unit = if !self.eat("hour to minute") && self.eat("hour") { "hours" } else { "" };
            return Ok(Control::Set { name, value: SettingValue::Text(format!("interval {offset} {unit}")), local });
        }
        let plain = self.attempt(|words| {
            let items: Option<Vec<String>> = words.list(Self::optional_word)?.into_iter().collect();
            Ok(items.filter(|_| words.is_at_end()))
        })?;
        let value = match plain {
            Some(items) if name == "search_path" => {
                let schemas = items.iter().filter(|schema| !schema.is_empty()).map(|schema| tree::spelled(schema));
                SettingValue::Text(schemas.collect::<Vec<_>>().join(", "))
            }
            Some(items) => SettingValue::Text(items.join(", ")),
            None => SettingValue::Computed(Box::new(self.expression()?)),
        };
        Ok(Control::Set { name, value, local })
    }

    /// Every level up to REPEATABLE READ is met by snapshot isolation, which is what each of them gets.
    fn transaction_modes(&mut self) -> Result<Option<bool>> {
        let mut read_only = None;
        while !self.is_at_end() {
            if self.eat("isolation level") {
                if self.is_next("serializable") {
                    let hint = "Transactions have snapshot isolation, which is REPEATABLE READ.";
                    return Err(SqlError::unsupported("isolation level SERIALIZABLE").with_hint(hint));
                }
                if !["repeatable read", "read committed", "read uncommitted"].iter().any(|level| self.eat(level)) {
                    return Err(self.unexpected());
                }
            } else if self.eat("read") {
                read_only = Some(self.eat("only") || self.expect("write").map(|()| false)?);
            } else if !self.eat("deferrable") {
                self.expect("not deferrable")?;
            }
            self.eat_token(&Token::Comma);
        }
        Ok(read_only)
    }

    fn chain(&mut self) -> bool {
        self.skip_one_of(&["work", "transaction"]);
        !self.eat("and no chain") && self.eat("and chain")
    }

    fn savepoint_name(&mut self) -> Result<String> {
        self.skip_one_of(&["savepoint"]);
        self.label()
    }
}
