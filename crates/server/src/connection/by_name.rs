//! A connection's statements or portals. The unnamed one, which most messages mean, is found without any search.

use std::collections::HashMap;

pub(super) struct ByName<T> {
    unnamed: Option<T>,
    named: HashMap<String, T>,
}

impl<T> ByName<T> {
    pub fn new() -> Self {
        Self { unnamed: None, named: HashMap::new() }
    }

    pub fn get(&self, name: &str) -> Option<&T> {
        if name.is_empty() { self.unnamed.as_ref() } else { self.named.get(name) }
    }

    pub fn insert(&mut self, name: &str, value: T) {
        if name.is_empty() { self.unnamed = Some(value) } else { drop(self.named.insert(name.into(), value)) }
    }

    pub fn remove(&mut self, name: &str) -> Option<T> {
        if name.is_empty() { self.unnamed.take() } else { self.named.remove(name) }
    }

    pub fn clear_named(&mut self) {
        self.named.clear();
    }

    pub fn clear(&mut self) {
        self.unnamed = None;
        self.clear_named();
    }
}
