//! Who may do what. The store keeps this in definitions, so it commits and rolls back with them, and reads none of it.

use std::ops::{BitAnd, BitOr, Sub};

use serde::{Deserialize, Serialize};

use crate::{TableId, Timestamp};

/// That of the role's entry among the tables, or one that is built in. It is never used again.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize, Deserialize)]
pub struct RoleId(i64);

impl RoleId {
    pub const ADMIN: Self = Self(0);
    /// Every role is a member of it.
    pub const PUBLIC: Self = Self(-1);
    pub const READ_ALL: Self = Self(-2);
    pub const WRITE_ALL: Self = Self(-3);

    pub fn of(entry: TableId) -> Self {
        Self(entry.0 as i64)
    }

    /// `None` for one that is built in.
    pub fn entry(self) -> Option<TableId> {
        (self.0 > 0).then_some(TableId(self.0 as u64))
    }

    pub fn number(self) -> i64 {
        self.0
    }
}

/// A set of PostgreSQL's privileges.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct Privileges(u16);

impl Privileges {
    pub const NONE: Self = Self(0);
    pub const INSERT: Self = Self(1);
    pub const SELECT: Self = Self(1 << 1);
    pub const UPDATE: Self = Self(1 << 2);
    pub const DELETE: Self = Self(1 << 3);
    pub const TRUNCATE: Self = Self(1 << 4);
    pub const REFERENCES: Self = Self(1 << 5);
    pub const TRIGGER: Self = Self(1 << 6);
    pub const MAINTAIN: Self = Self(1 << 7);
    pub const USAGE: Self = Self(1 << 8);
    pub const CREATE: Self = Self(1 << 9);
    pub const TEMPORARY: Self = Self(1 << 10);
    pub const CONNECT: Self = Self(1 << 11);
    /// The name of each, in the order of their bits.
    const NAMES: &str =
        "INSERT SELECT UPDATE DELETE TRUNCATE REFERENCES TRIGGER MAINTAIN USAGE CREATE TEMPORARY CONNECT";

    pub const OF_TABLE: Self = Self(Self::USAGE.0 - 1);
    pub const OF_COLUMN: Self = Self(Self::INSERT.0 | Self::SELECT.0 | Self::UPDATE.0 | Self::REFERENCES.0);
    pub const OF_SCHEMA: Self = Self(Self::USAGE.0 | Self::CREATE.0);
    pub const OF_DATABASE: Self = Self(Self::CREATE.0 | Self::TEMPORARY.0 | Self::CONNECT.0);

    pub fn named(name: &str) -> Option<Self> {
        Self(u16::MAX).each().find(|(_, known)| known.eq_ignore_ascii_case(name)).map(|(one, _)| one)
    }

    /// Each by itself, with its name.
    pub fn each(self) -> impl Iterator<Item = (Self, &'static str)> {
        (0..).map(|bit| Self(1 << bit)).zip(Self::NAMES.split(' ')).filter(move |(one, _)| self.has(*one))
    }

    pub fn has(self, all: Self) -> bool {
        self & all == all
    }

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }
}

impl BitOr for Privileges {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Privileges {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for Privileges {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl FromIterator<Self> for Privileges {
    fn from_iter<I: IntoIterator<Item = Self>>(sets: I) -> Self {
        sets.into_iter().fold(Self::NONE, BitOr::bitor)
    }
}

/// All that one role has given another on one object.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub struct Grant {
    pub grantor: RoleId,
    pub grantee: RoleId,
    pub privileges: Privileges,
    /// Those of them that the grantee may pass on.
    pub grantable: Privileges,
}

#[derive(Clone, Default, PartialEq, Debug, Serialize, Deserialize)]
pub struct Rights {
    pub owner: RoleId,
    /// What the owner has revoked from itself.
    pub owner_lacks: Privileges,
    pub grants: Vec<Grant>,
    /// Of a schema or the database: what is granted on each new object in it that the grantor makes.
    pub defaults: Vec<Grant>,
    /// The first of the tables that this one was rebuilt from. Their past is read under its rights.
    pub origin: Option<TableId>,
}

#[derive(Clone, Default, PartialEq, Debug, Serialize, Deserialize)]
pub struct RoleDef {
    pub is_superuser: bool,
    pub can_log_in: bool,
    pub creates_roles: bool,
    /// It has its groups' privileges without `SET ROLE`.
    pub inherits: bool,
    /// Of its password, in PostgreSQL's form for SCRAM.
    pub verifier: Option<String>,
    pub valid_until: Option<Timestamp>,
    pub groups: Vec<RoleId>,
    /// The roles that may add members to this one.
    pub managers: Vec<RoleId>,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct TokenDef {
    pub role: RoleId,
    /// SHA-256 of its text, which is not kept.
    pub digest: Vec<u8>,
    pub expires: Option<Timestamp>,
}
