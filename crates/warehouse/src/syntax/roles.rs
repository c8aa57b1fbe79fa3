//! The statements about roles and tokens.

use tricklehouse_query::sqlparser::tokenizer::Token;
use tricklehouse_types::{Result, SqlError, SqlState};

use super::{Define, Name, Object, TableOption, Words};

#[derive(Clone, PartialEq)]
pub(crate) enum RoleName {
    Public,
    Current,
    Session,
    Named(String),
}

pub(crate) enum RoleStatement {
    Create(String, Vec<RoleOption>),
    Alter(RoleName, Vec<RoleOption>),
    Rename(RoleName, String),
    Drop { roles: Vec<RoleName>, if_exists: bool },
    SetOwner { object: Object, name: Name, if_exists: bool, owner: RoleName },
    Reassign { from: Vec<RoleName>, to: RoleName },
    DropOwned { roles: Vec<RoleName>, cascade: bool },
}

pub(crate) enum RoleOption {
    Superuser(bool),
    Login(bool),
    CreateRole(bool),
    Inherit(bool),
    Password(Option<String>),
    ValidUntil(String),
    InRoles(Vec<RoleName>),
    Members { roles: Vec<RoleName>, manage: bool },
}

pub(crate) enum TokenAction {
    Create { or_replace: bool, if_not_exists: bool, options: Vec<TableOption> },
    Set(Vec<TableOption>),
    Drop { if_exists: bool },
}

impl Words {
    pub(super) fn role_statement(&mut self) -> Result<Option<Define>> {
        self.refuse(&["create user mapping", "alter user mapping", "drop user mapping", "alter group"])?;
        let mut eat = |verb: &str| ["role", "user", "group"].into_iter().find(|it| self.eat(&format!("{verb} {it}")));
        let statement = match () {
            () if let Some(noun) = eat("create") => {
                let (name, mut options) = (self.label()?, self.role_options(true)?);
                options.insert(0, RoleOption::Login(noun == "user"));
                RoleStatement::Create(name, options)
            }
            () if eat("alter").is_some() => {
                let role = self.role_name()?;
                if ["set", "reset", "in database"].iter().any(|phrase| self.is_next(phrase)) {
                    return Err(SqlError::unsupported("a setting of a role").with_hint("Give it when connecting."));
                }
                match self.eat("rename to") {
                    true => RoleStatement::Rename(role, self.label()?),
                    false => RoleStatement::Alter(role, self.role_options(false)?),
                }
            }
            () if eat("drop").is_some() => {
                RoleStatement::Drop { if_exists: self.eat("if exists"), roles: self.list(Self::role_name)? }
            }
            () if self.eat("reassign owned by") => {
                let from = self.list(Self::role_name)?;
                RoleStatement::Reassign { from, to: self.expect("to").and_then(|()| self.role_name())? }
            }
            () if self.eat("drop owned by") => {
                RoleStatement::DropOwned { roles: self.list(Self::role_name)?, cascade: self.cascades() }
            }
            () if self.is_next("alter") => return Ok(self.attempt(Self::set_owner)?.map(Define::Role)),
            () => return Ok(None),
        };
        Ok(Some(Define::Role(statement)))
    }

    pub(super) fn token_statement(&mut self) -> Result<Option<Define>> {
        let or_replace = self.eat("create or replace token");
        let (name, action) = match () {
            () if or_replace || self.eat("create token") => {
                let (if_not_exists, name) = (!or_replace && self.eat("if not exists"), self.label()?);
                self.expect("with")?;
                (name, TokenAction::Create { or_replace, if_not_exists, options: self.bracketed(Self::option)? })
            }
            () if self.eat("alter token") => {
                (self.label()?, TokenAction::Set(self.expect("set").and_then(|()| self.bracketed(Self::option))?))
            }
            () if self.eat("drop token") => {
                let (if_exists, name) = (self.eat("if exists"), self.label()?);
                // Nothing depends on a token.
                self.cascades();
                (name, TokenAction::Drop { if_exists })
            }
            () => return Ok(None),
        };
        Ok(Some(Define::Token(name, action)))
    }

    pub(super) fn role_name(&mut self) -> Result<RoleName> {
        Ok(match () {
            () if self.eat("current_user") || self.eat("current_role") => RoleName::Current,
            () if self.eat("session_user") => RoleName::Session,
            () => match self.label()? {
                name if name == "public" => RoleName::Public,
                name => RoleName::Named(name),
            },
        })
    }

    fn set_owner(&mut self) -> Result<Option<RoleStatement>> {
        self.expect("alter")?;
        let Some(object) = self.object().filter(|object| *object != Object::Index) else { return Ok(None) };
        let (if_exists, name) = (self.eat("if exists"), self.only_name()?);
        if !self.eat("owner to") {
            return Ok(None);
        }
        if object == Object::Schema && name.schema.is_some() {
            return Err(SqlState::SYNTAX_ERROR.error(format!("\"{name}\" is not the name of a schema")));
        }
        Ok(Some(RoleStatement::SetOwner { object, name, if_exists, owner: self.role_name()? }))
    }

    fn role_options(&mut self, creates: bool) -> Result<Vec<RoleOption>> {
        self.skip_one_of(&["with"]);
        let mut options = Vec::<RoleOption>::new();
        while !self.is_at_end() {
            self.refuse(&["createdb", "replication", "bypassrls", "sysid"])?;
            let mut switch =
                |word: &str| self.eat(word).then_some(true).or_else(|| self.eat(&format!("no{word}")).then_some(false));
            options.push(match () {
                () if let Some(on) = switch("superuser") => RoleOption::Superuser(on),
                () if let Some(on) = switch("login") => RoleOption::Login(on),
                () if let Some(on) = switch("createrole") => RoleOption::CreateRole(on),
                () if let Some(on) = switch("inherit") => RoleOption::Inherit(on),
                () if ["nocreatedb", "noreplication", "nobypassrls"].iter().any(|word| self.eat(word)) => continue,
                () if self.eat("connection limit") => match self.integer()? {
                    -1 => continue,
                    _ => return Err(SqlError::unsupported("a CONNECTION LIMIT of a role")),
                },
                () if self.eat("password null") => RoleOption::Password(None),
                () if self.eat("password") || self.eat("encrypted password") => {
                    // The usual error would quote it.
                    let unquoted = |_| SqlState::SYNTAX_ERROR.error("a password goes in single quotes");
                    RoleOption::Password(Some(self.string().map_err(unquoted)?))
                }
                () if self.eat("valid until") => RoleOption::ValidUntil(self.string()?),
                () if !creates || matches!(self.peek(), Token::SingleQuotedString(_)) => {
                    return Err(SqlState::SYNTAX_ERROR.error("syntax error in the options of a role"));
                }
                () if self.eat("in role") || self.eat("in group") => RoleOption::InRoles(self.list(Self::role_name)?),
                () if self.eat("admin") => RoleOption::Members { roles: self.list(Self::role_name)?, manage: true },
                () if self.eat("role") || self.eat("user") => {
                    RoleOption::Members { roles: self.list(Self::role_name)?, manage: false }
                }
                () => return Err(self.unexpected()),
            });
            if let [earlier @ .., last] = options.as_slice()
                && !matches!(last, RoleOption::Members { .. })
                && earlier.iter().any(|it| std::mem::discriminant(it) == std::mem::discriminant(last))
            {
                return Err(SqlState::SYNTAX_ERROR.error("conflicting or redundant options"));
            }
        }
        Ok(options)
    }
}
