//! The statements that make, change and drop sources.

use tricklehouse_types::Result;

use super::{Name, TableOption, Words};

pub(crate) struct SourceStatement {
    pub name: String,
    pub action: SourceAction,
}

pub(crate) enum SourceAction {
    Create {
        or_replace: bool,
        if_not_exists: bool,
        options: Vec<TableOption>,
    },
    Set(Vec<TableOption>),
    Reset(Vec<String>),
    Drop {
        if_exists: bool,
        cascade: bool,
    },
    /// Every table, if none is named.
    Recopy(Vec<Name>),
    RetryRejects,
}

impl SourceStatement {
    pub fn options(&self) -> &[TableOption] {
        match &self.action {
            SourceAction::Create { options, .. } | SourceAction::Set(options) => options,
            _ => &[],
        }
    }
}

impl Words {
    pub(super) fn source(&mut self) -> Result<Option<SourceStatement>> {
        let or_replace = self.eat("create or replace source");
        let (name, action) = match () {
            () if or_replace || self.eat("create source") => {
                let (if_not_exists, name) = (!or_replace && self.eat("if not exists"), self.label()?);
                self.expect("with")?;
                (name, SourceAction::Create { or_replace, if_not_exists, options: self.bracketed(Self::option)? })
            }
            () if self.eat("alter source") => (self.label()?, self.source_alteration()?),
            () if self.eat("drop source") => {
                let (if_exists, name) = (self.eat("if exists"), self.label()?);
                let cascade = self.cascades();
                (name, SourceAction::Drop { if_exists, cascade })
            }
            () if self.eat("recopy source") => (
                self.label()?,
                SourceAction::Recopy(if self.eat("table") { self.list(Self::name)? } else { Vec::new() }),
            ),
            () if self.eat("retry rejects for source") => (self.label()?, SourceAction::RetryRejects),
            () => return Ok(None),
        };
        Ok(Some(SourceStatement { name, action }))
    }

    fn source_alteration(&mut self) -> Result<SourceAction> {
        self.refuse(&["rename to", "owner to"])?;
        if self.eat("reset") {
            return self.bracketed(Self::identifier).map(SourceAction::Reset);
        }
        self.expect("set")?;
        self.bracketed(Self::option).map(SourceAction::Set)
    }
}
