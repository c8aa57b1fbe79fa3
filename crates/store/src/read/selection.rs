//! Which rows a reader wants, as bounds on the commits that wrote and deleted them.

use crate::CommitId;

/// The rows to read. A row that one commit both wrote and deleted is in none of them.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Selection {
    /// The table's rows.
    Live,
    /// Those of them that are not packed yet.
    Recent,
    /// Every row that a later commit wrote, even if it is dead now.
    WrittenAfter(CommitId),
    /// Every row that a later commit deleted.
    DeletedAfter(CommitId),
    /// The live rows that the table did not have at that commit.
    GainedSince(CommitId),
    /// The rows that the table had at that commit, and has no more.
    LostSince(CommitId),
}

/// Inclusive bounds.
type Commits = (CommitId, CommitId);

#[derive(Clone, Copy)]
pub(crate) struct Window {
    pub written: Commits,
    /// A live row counts as deleted at [`CommitId::NEVER`].
    pub deleted: Commits,
}

impl Window {
    /// `until` is the last commit that the reader can see.
    pub fn new(selection: Selection, until: CommitId) -> Self {
        const FIRST: CommitId = CommitId(0);
        let alive = (until.next(), CommitId::NEVER);
        let (written, deleted) = match selection {
            Selection::Live | Selection::Recent => ((FIRST, until), alive),
            Selection::WrittenAfter(after) => ((after.next(), until), (FIRST, CommitId::NEVER)),
            Selection::DeletedAfter(after) => ((FIRST, until), (after.next(), until)),
            Selection::GainedSince(since) => ((since.next(), until), alive),
            Selection::LostSince(since) => ((FIRST, since), (since.next(), until)),
        };
        Self { written, deleted }
    }

    pub fn contains(&self, written: i64, deleted: i64) -> bool {
        let within = |commit, (first, last): Commits| (first.0..=last.0).contains(&commit);
        within(written, self.written) && within(deleted, self.deleted) && written != deleted
    }

    pub fn wants_live(&self) -> bool {
        self.deleted.1 == CommitId::NEVER
    }

    /// Whether it can want a dead row, when none was deleted after `latest`.
    pub fn wants_dead(&self, latest: CommitId) -> bool {
        self.deleted.0 <= latest
    }
}

pub(super) fn overlap(a: Commits, b: Commits) -> bool {
    a.0.max(b.0) <= a.1.min(b.1)
}

pub(super) fn covers(outer: Commits, inner: Commits) -> bool {
    outer.0 <= inner.0 && inner.1 <= outer.1
}
