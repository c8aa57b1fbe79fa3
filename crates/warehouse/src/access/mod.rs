//! Roles, grants and tokens, by PostgreSQL's rules.
//!
//! - A table's owner and grants are part of its definition. Roles, tokens and the database are entries among the
//!   tables, under names that no statement can reach. So all of them commit and roll back like any other definition.
//! - Every check reads [`Today`]: the latest commit, whatever snapshot the statement reads its rows from.
//! - A name becomes a table only in [`Actor::resolve`](crate::names::Actor::resolve), which asks what it is for.
//!
//! | module | job |
//! |---|---|
//! | `today` | the roles and definitions that govern |
//! | `authority`, `writes` | what a role may do, and what a write asks of that |
//! | `grant`, `lists` | `GRANT` and `REVOKE` |
//! | `roles`, `owners`, `tokens` | the other statements |
//! | `login` | passwords and tokens, for a server |
//! | `system` | what users see of all that |

mod authority;
mod grant;
mod lists;
mod login;
mod owners;
mod roles;
mod system;
mod today;
mod tokens;
mod writes;

pub(crate) use authority::{Authority, Need, Permit, privileges_of};
pub(crate) use lists::add as add_grant;
pub use login::Verifier;
pub(crate) use system::system_table;
pub use today::ADMIN;
pub(crate) use today::{Role, Today, database_entry, unrecorded};
pub(crate) use tokens::{TOKEN_COLUMNS, create_statement as token_statement};
pub(crate) use writes::{check_load, check_write, discreet};

use tricklehouse_types::{SqlError, SqlState};

fn denied(what: impl std::fmt::Display) -> SqlError {
    SqlState::INSUFFICIENT_PRIVILEGE.error(format!("permission denied {what}"))
}
