//! `CREATE`, `ALTER` and `DROP TOKEN`.
//!
//! - A token's text is its name and a secret. It is shown once, and only its hash is kept.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use rand::distr::{Alphanumeric, SampleString};
use tricklehouse_store::{Kind, RoleId, TableDef, TableId, TokenDef};
use tricklehouse_types::{Result, SqlError, SqlState, SqlType, Value};

use super::today::{Role, token_entry};
use super::{Authority, Today};
use crate::define::{Definer, check_distinct, invalid, unknown_option};
use crate::syntax::tree::{self, literal, spelled};
use crate::syntax::{TableOption, TokenAction};
use crate::{Outcome, ResultColumn, Rows, Tag};

pub(crate) const TOKEN_COLUMNS: &[(&str, SqlType)] = &[("token", SqlType::Text)];
/// It lets a scanner for leaked secrets know one.
const PREFIX: &str = "trickle_";
/// About 190 bits.
const SECRET_LETTERS: usize = 32;

impl Definer<'_> {
    pub(crate) fn token(&mut self, name: &str, action: &TokenAction) -> Result<Outcome> {
        let existing = find(&self.authority()?.today, name).is_some();
        Ok(Outcome::Done(Tag::of(match action {
            TokenAction::Create { or_replace, if_not_exists, options } => {
                let mut rows = Vec::new();
                if existing && !or_replace {
                    self.skip(
                        *if_not_exists,
                        SqlState::DUPLICATE_OBJECT.error(format!("token \"{name}\" already exists")),
                    )?;
                } else {
                    if existing {
                        self.token(name, &TokenAction::Drop { if_exists: false })?;
                    }
                    rows.push(vec![self.create_token(name, options)?.into()]);
                }
                return Rows::of_values(Tag::of("CREATE TOKEN"), ResultColumn::all(TOKEN_COLUMNS), &rows)
                    .map(Outcome::Rows);
            }
            TokenAction::Drop { if_exists } if !existing => {
                self.skip(*if_exists, missing(name)).map(|()| "DROP TOKEN")?
            }
            TokenAction::Set(_) if !existing => return Err(missing(name)),
            TokenAction::Drop { .. } | TokenAction::Set(_) => {
                let (id, mut def) = self.entry_to_change(token_entry(name))?;
                let Kind::Token(token) = &mut def.kind else { return Err(missing(name)) };
                let TokenAction::Set(options) = action else {
                    return self.drop_token(id, token).map(|()| Outcome::Done(Tag::of("DROP TOKEN")));
                };
                require_control(&self.authority()?, token)?;
                self.set_token_options(token, options)?;
                self.transaction.alter_table(id, def).map(|()| "ALTER TOKEN")?
            }
        })))
    }

    fn create_token(&mut self, name: &str, options: &[TableOption]) -> Result<String> {
        if options.iter().all(|(option, _)| option != "role") {
            let unknown = options.iter().find(|(option, _)| option != "expires");
            return Err(
                unknown.map_or_else(|| invalid("a token needs a role".into()), |(option, _)| unknown_to_tokens(option))
            );
        }
        let secret = Alphanumeric.sample_string(&mut rand::rng(), SECRET_LETTERS);
        let text = format!("{PREFIX}{}.{secret}", URL_SAFE_NO_PAD.encode(name));
        let mut token = TokenDef { role: RoleId::PUBLIC, digest: digest(&text), expires: None };
        self.set_token_options(&mut token, options)?;
        let mut def = TableDef::new(token_entry(name));
        def.kind = Kind::Token(token);
        Ok(self.transaction.create_table(def).map(|_| text)?)
    }

    fn set_token_options(&self, token: &mut TokenDef, options: &[TableOption]) -> Result<()> {
        check_distinct(options)?;
        for (option, value) in options {
            let text = || self.context.evaluate_text(self.transaction, value);
            match (option.as_str(), tree::as_column(value)) {
                ("role", Some((None, name))) => token.role = self.authority()?.today.role_named(&name)?.id,
                ("role", _) => token.role = self.authority()?.today.role_named(&text()?)?.id,
                ("expires", _) => token.expires = self.moment(&text()?)?,
                _ => return Err(unknown_to_tokens(option)),
            }
        }
        require_control(&self.authority()?, token)
    }

    pub(super) fn drop_token(&mut self, id: TableId, token: &TokenDef) -> Result<()> {
        require_control(&self.authority()?, token)?;
        Ok(self.transaction.drop_table(id)?)
    }
}

pub(crate) fn create_statement(authority: &Authority<'_>, name: &str) -> Result<String> {
    let token = find(&authority.today, name).ok_or_else(|| missing(name))?;
    require_control(authority, &token)?;
    let expires =
        token.expires.map(|it| format!(", expires = {}", literal(&SqlType::TimestampTz.display(&Value::Int(it.0)))));
    let role = spelled(&authority.today.role_name(token.role));
    Ok(format!("CREATE TOKEN {} WITH (role = {role}{})", spelled(name), expires.unwrap_or_default()))
}

pub(super) fn require_control(authority: &Authority<'_>, token: &TokenDef) -> Result<()> {
    match authority.today.role(token.role) {
        Some(role) => authority.require_control(&role),
        None => authority.require_superuser("manage this token"),
    }
}

/// The token that has this text, and its role.
pub(super) fn by_text(today: &Today<'_>, text: &str) -> Option<(TokenDef, Role)> {
    let name = URL_SAFE_NO_PAD.decode(text.strip_prefix(PREFIX)?.split_once('.')?.0).ok()?;
    // The time that it takes to compare hashes tells nothing of the secret.
    let token = find(today, str::from_utf8(&name).ok()?).filter(|token| token.digest == digest(text))?;
    today.role(token.role).map(|role| (token, role))
}

fn find(today: &Today<'_>, name: &str) -> Option<TokenDef> {
    if let Kind::Token(token) = &today.named(&token_entry(name))?.1.kind { Some(token.clone()) } else { None }
}

fn digest(text: &str) -> Vec<u8> {
    ring::digest::digest(&ring::digest::SHA256, text.as_bytes()).as_ref().to_vec()
}

fn missing(name: &str) -> SqlError {
    SqlState::UNDEFINED_OBJECT.error(format!("token \"{name}\" does not exist"))
}

fn unknown_to_tokens(option: &str) -> SqlError {
    unknown_option("token", option, &["role", "expires"])
}
