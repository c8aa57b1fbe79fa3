//! Edits the lists of grants of one object.
//!
//! - A list has at most one grant from one role to another, and none that is empty.
//! - Every grant is the owner's, or rests on a chain of grant options that begins with the owner.

use std::collections::HashMap;

use tricklehouse_store::{ColumnId, Grant, Privileges, RoleId, TableDef};

pub(crate) fn add(list: &mut Vec<Grant>, added: Grant) {
    match list.iter_mut().find(|it| (it.grantor, it.grantee) == (added.grantor, added.grantee)) {
        Some(it) => (it.privileges, it.grantable) = (it.privileges | added.privileges, it.grantable | added.grantable),
        None => list.extend(Some(added).filter(|added| !added.privileges.is_empty())),
    }
}

/// Takes the `privileges` and the `grantable` of `taken` away.
pub(super) fn remove(list: &mut Vec<Grant>, taken: Grant) {
    for it in list.iter_mut().filter(|it| (it.grantor, it.grantee) == (taken.grantor, taken.grantee)) {
        it.privileges = it.privileges - taken.privileges;
        it.grantable = (it.grantable - taken.grantable) & it.privileges;
    }
    list.retain(|it| !it.privileges.is_empty());
}

/// The object's own list, and each column's.
pub(super) fn for_each(def: &mut TableDef, mut edit: impl FnMut(&mut Vec<Grant>)) {
    edit(&mut def.rights.grants);
    let ids: Vec<ColumnId> = def.columns().map(|column| column.id).collect();
    ids.into_iter().for_each(|id| edit(&mut def.column_mut(id).grants));
}

/// Whether `role` has given or been given anything.
pub(super) fn mention(def: &TableDef, role: RoleId) -> bool {
    let lists = [&def.rights.grants, &def.rights.defaults].into_iter().chain(def.columns().map(|it| &it.grants));
    lists.flatten().any(|grant| grant.grantor == role || grant.grantee == role)
}

pub(super) fn change_owner(def: &mut TableDef, owner: RoleId) {
    let old = std::mem::replace(&mut def.rights.owner, owner);
    for_each(def, |list| {
        for grant in std::mem::take(list).into_iter().filter(|grant| grant.grantee != owner && grant.grantee != old) {
            add(list, Grant { grantor: if grant.grantor == old { owner } else { grant.grantor }, ..grant });
        }
    });
}

/// Removes what rests on an option that is gone, and returns whether there was any.
pub(super) fn prune(def: &mut TableDef) -> bool {
    let (owner, mut pruned) = (def.rights.owner, false);
    let all = Privileges::OF_TABLE | Privileges::OF_SCHEMA | Privileges::OF_DATABASE;
    let on_object = options(&def.rights.grants, HashMap::from([(owner, all)]));
    for_each(def, |list| {
        let held = options(list, on_object.clone());
        for grant in list.clone() {
            let lost = grant.privileges - held.get(&grant.grantor).copied().unwrap_or_default();
            pruned |= !lost.is_empty();
            remove(list, Grant { privileges: lost, grantable: lost, ..grant });
        }
    });
    pruned
}

/// What each role may pass on, starting from what is `held`.
fn options(list: &[Grant], mut held: HashMap<RoleId, Privileges>) -> HashMap<RoleId, Privileges> {
    loop {
        let mut grew = false;
        for grant in list {
            let passed = grant.grantable & held.get(&grant.grantor).copied().unwrap_or_default();
            let own = held.entry(grant.grantee).or_default();
            grew |= !own.has(passed);
            *own = *own | passed;
        }
        if !grew {
            return held;
        }
    }
}
