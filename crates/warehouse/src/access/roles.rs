//! `CREATE`, `ALTER` and `DROP ROLE`, and who is a member of what.
//!
//! - `admin` is always a superuser that can log in, so nobody can lock the owner out.
//! - Only a superuser makes, changes or drops another.

use tricklehouse_store::{Kind, RoleDef, RoleId, TableDef, Timestamp};
use tricklehouse_types::{Result, SqlError, SqlState, SqlType, Value};

use super::authority::described;
use super::today::{Role, role_entry};
use super::{denied, lists, login};
use crate::define::Definer;
use crate::syntax::{GrantStatement, RoleName, RoleOption, RoleStatement};

impl Definer<'_> {
    pub(crate) fn role_statement(&mut self, statement: &RoleStatement) -> Result<&'static str> {
        match statement {
            RoleStatement::Create(name, options) => self.create_role(name, options).map(|()| "CREATE ROLE"),
            RoleStatement::Alter(role, options) => self.alter_role(self.role(role)?, options).map(|()| "ALTER ROLE"),
            RoleStatement::Rename(role, name) => self.rename_role(self.role(role)?, name).map(|()| "ALTER ROLE"),
            RoleStatement::Drop { roles, if_exists } => {
                for role in roles {
                    match self.role(role) {
                        Ok(role) => self.drop_role(&role)?,
                        Err(missing) => self.skip(*if_exists, missing)?,
                    }
                }
                Ok("DROP ROLE")
            }
            RoleStatement::SetOwner { object, name, if_exists, owner } => {
                self.set_owner(*object, name, *if_exists, owner)
            }
            RoleStatement::Reassign { from, to } => self.reassign(from, to).map(|()| "REASSIGN OWNED"),
            RoleStatement::DropOwned { roles, cascade } => self.drop_owned(roles, *cascade).map(|()| "DROP OWNED"),
        }
    }

    pub(crate) fn role(&self, name: &RoleName) -> Result<Role> {
        let authority = self.authority()?;
        let gone = || SqlState::UNDEFINED_OBJECT.error("this session's role has been dropped");
        match name {
            RoleName::Named(name) => authority.today.role_named(name),
            RoleName::Public => authority.today.role_named("public"),
            RoleName::Current => authority.today.role(authority.role).ok_or_else(gone),
            RoleName::Session => self.context.user.login.and_then(|id| authority.today.role(id)).ok_or_else(gone),
        }
    }

    fn create_role(&mut self, name: &str, options: &[RoleOption]) -> Result<()> {
        let authority = self.authority()?;
        if !authority.creates_roles() {
            return Err(denied("to create role").with_hint("That takes CREATEROLE."));
        }
        self.check_role_name(name)?;
        let managers = Vec::from_iter(Some(authority.role).filter(|_| !authority.is_superuser));
        let mut def = TableDef::new(role_entry(name));
        def.kind = Kind::Role(RoleDef { inherits: true, managers, ..RoleDef::default() });
        self.transaction.create_table(def)?;
        self.alter_role(self.role(&RoleName::Named(name.into()))?, options)
    }

    fn check_role_name(&self, name: &str) -> Result<()> {
        if ["public", "none"].contains(&name) || name.starts_with("pg_") {
            return Err(SqlState::RESERVED_NAME.error(format!("role name \"{name}\" is reserved")));
        }
        match self.authority()?.today.find_role(name) {
            Some(_) => Err(SqlState::DUPLICATE_OBJECT.error(format!("role \"{name}\" already exists"))),
            None => Ok(()),
        }
    }

    fn alter_role(&mut self, role: Role, options: &[RoleOption]) -> Result<()> {
        let only_password = options.iter().all(|option| matches!(option, RoleOption::Password(_)));
        if !(only_password && role.id == self.authority()?.role) || self.context.user.is_by_token {
            self.authority()?.require_control(&role)?;
        }
        if !(only_password && role.id == RoleId::ADMIN) {
            check_not_built_in(&role)?;
        }
        for option in options {
            match option {
                RoleOption::Superuser(on) => {
                    if *on {
                        self.authority()?.require_superuser("make a superuser")?;
                    }
                    self.edit_role(&role, |def| def.is_superuser = *on)?
                }
                RoleOption::Login(on) => self.edit_role(&role, |def| def.can_log_in = *on)?,
                RoleOption::CreateRole(on) => self.edit_role(&role, |def| def.creates_roles = *on)?,
                RoleOption::Inherit(on) => self.edit_role(&role, |def| def.inherits = *on)?,
                RoleOption::Password(password) => {
                    if password.as_deref() == Some("") {
                        let message = "empty string is not a valid password, clearing password";
                        self.notices.push(SqlState::SUCCESSFUL_COMPLETION.error(message));
                    }
                    let verifier = password.as_deref().filter(|it| !it.is_empty()).map(login::verifier).transpose()?;
                    self.edit_role(&role, |def| def.verifier = verifier)?
                }
                RoleOption::ValidUntil(text) => {
                    let until = self.moment(text)?;
                    self.edit_role(&role, |def| def.valid_until = until)?
                }
                RoleOption::InRoles(groups) => {
                    groups.iter().try_for_each(|group| self.add_member(&self.role(group)?, &role, false))?
                }
                RoleOption::Members { roles, manage } => {
                    roles.iter().try_for_each(|member| self.add_member(&role, &self.role(member)?, *manage))?
                }
            }
        }
        Ok(())
    }

    /// `None` for never.
    pub(super) fn moment(&self, text: &str) -> Result<Option<Timestamp>> {
        Ok(match SqlType::TimestampTz.parse_text_in(text, self.context.zone)? {
            Value::Int(micros) if micros != i64::MAX => Some(Timestamp(micros)),
            _ => None,
        })
    }

    fn rename_role(&mut self, role: Role, name: &str) -> Result<()> {
        self.authority()?.require_control(&role)?;
        check_not_built_in(&role)?;
        if self.is_in_use(&role)? {
            return Err(SqlError::unsupported("renaming this session's own role"));
        }
        self.check_role_name(name)?;
        let (id, mut def) = self.entry_to_change(role_entry(&role.name))?;
        def.name = role_entry(name);
        Ok(self.transaction.alter_table(id, def)?)
    }

    fn is_in_use(&self, role: &Role) -> Result<bool> {
        Ok(self.authority()?.role == role.id || self.context.user.login == Some(role.id))
    }

    fn drop_role(&mut self, role: &Role) -> Result<()> {
        let authority = self.authority()?;
        authority.require_control(role)?;
        check_not_built_in(role)?;
        if self.is_in_use(role)? {
            return Err(SqlState::OBJECT_IN_USE.error("current user cannot be dropped"));
        }
        let depends = |def: &TableDef| {
            def.rights.owner == role.id
                || lists::mention(def, role.id)
                || matches!(&def.kind, Kind::Token(token) if token.role == role.id)
        };
        if let Some((kind, name)) = authority.today.all().find(|(_, def)| depends(def)).map(|(_, def)| described(def)) {
            return Err(SqlState::DEPENDENT_OBJECTS_STILL_EXIST
                .error(format!("role \"{}\" cannot be dropped because some objects depend on it", role.name))
                .with_detail(format!("One is {kind} {name}."))
                .with_hint("Use REASSIGN OWNED, and then DROP OWNED."));
        }
        let mut others = authority.today.roles();
        others.retain(|other| other.def.groups.iter().chain(&other.def.managers).any(|id| *id == role.id));
        for other in others {
            self.edit_role(&other, |def| {
                [&mut def.groups, &mut def.managers].into_iter().for_each(|ids| ids.retain(|id| *id != role.id))
            })?;
        }
        let (id, _) = self.entry_to_change(role_entry(&role.name))?;
        Ok(self.transaction.drop_table(id)?)
    }

    pub(super) fn grant_roles(&mut self, groups: &[RoleName], statement: &GrantStatement) -> Result<&'static str> {
        for (group, member) in groups.iter().flat_map(|group| statement.grantees.iter().map(move |it| (group, it))) {
            let (group, member) = (self.role(group)?, self.role(member)?);
            if !statement.revokes {
                self.add_member(&group, &member, statement.with_option)?;
                continue;
            }
            self.require_management(&group)?;
            if group.def.managers.contains(&member.id) {
                self.edit_role(&group, |def| def.managers.retain(|id| *id != member.id))?;
            }
            if !member.def.groups.contains(&group.id) {
                let message = format!("role \"{}\" is not a member of role \"{}\"", member.name, group.name);
                self.notices.push(SqlState::WARNING.error(message));
            } else if !statement.with_option {
                self.edit_role(&member, |def| def.groups.retain(|id| *id != group.id))?;
            }
        }
        Ok(if statement.revokes { "REVOKE ROLE" } else { "GRANT ROLE" })
    }

    fn add_member(&mut self, group: &Role, member: &Role, manages: bool) -> Result<()> {
        self.require_management(group)?;
        if self.authority()?.today.groups(group.id, false).contains(&member.id) {
            let message = format!("role \"{}\" is a member of role \"{}\"", group.name, member.name);
            return Err(SqlState::INVALID_GRANT_OPERATION.error(message));
        }
        let add = |ids: &mut Vec<RoleId>, id| ids.extend((!ids.contains(&id)).then_some(id));
        self.edit_role(member, |def| add(&mut def.groups, group.id))?;
        if manages { self.edit_role(group, |def| add(&mut def.managers, member.id)) } else { Ok(()) }
    }

    fn require_management(&self, group: &Role) -> Result<()> {
        match self.authority()?.manages(group) {
            true => Ok(()),
            false => Err(denied(format!("to grant role \"{}\"", group.name)).with_hint("That takes the ADMIN option.")),
        }
    }

    pub(super) fn edit_role(&mut self, role: &Role, edit: impl FnOnce(&mut RoleDef)) -> Result<()> {
        let (id, mut def) = self.entry_to_change(role_entry(&role.name))?;
        if let Kind::Role(role) = &mut def.kind {
            edit(role);
        }
        Ok(self.transaction.alter_table(id, def)?)
    }
}

pub(super) fn check_not_built_in(role: &Role) -> Result<()> {
    match role.id.entry() {
        Some(_) => Ok(()),
        None => {
            Err(SqlState::RESERVED_NAME.error(format!("role \"{}\" is built in, and cannot be changed so", role.name)))
        }
    }
}
