//! The `tracing` spans that this thread is in, and the labels that they stand for.
//!
//! Spans may be left in any order, and their guards may cross a [`Context`](crate::Context)'s scope.
//! So a scope sets the earlier spans aside, and what happens to them takes effect at its end.
use crate::context::{attach_labels, current_labels, set_label};
use std::cell::RefCell;
use std::sync::Arc;
use tracing_core::span::Id;

pub(crate) type Labels = Vec<(&'static str, String)>;

#[derive(PartialEq)]
enum State {
    Applied,
    Changed,
    Left,
}

struct Entry {
    span: Id,
    labels: Arc<Labels>,
    outer_labels: u32,
    state: State,
}

struct Entered {
    entries: Vec<Entry>,
    set_aside: usize,
}

impl Entered {
    /// Applies the spans anew, from the first that has changed.
    fn settle(&mut self) {
        let is_stale = |index: &usize| self.entries[*index].state != State::Applied;
        let Some(mut index) = (self.set_aside..self.entries.len()).find(is_stale) else {
            return;
        };
        attach_labels(self.entries[index].outer_labels);
        while index < self.entries.len() {
            if self.entries[index].state == State::Left {
                self.entries.remove(index);
            } else {
                self.apply(index);
                index += 1;
            }
        }
    }

    fn apply(&mut self, index: usize) {
        self.entries[index].outer_labels = current_labels();
        self.entries[index].state = State::Applied;
        let labels = &self.entries[index].labels;
        // The span before it need not be its parent.
        if let Some(before) = self.entries[self.set_aside..index].last() {
            for (key, _) in before.labels.iter() {
                if labels.iter().all(|(own, _)| own != key) {
                    set_label(key, "");
                }
            }
        }
        for (key, value) in labels.iter() {
            set_label(key, value);
        }
    }

    fn each_of<'a>(&'a mut self, span: &'a Id) -> impl Iterator<Item = &'a mut Entry> {
        let innermost_first = self.entries.iter_mut().rev();
        innermost_first.filter(move |entry| entry.span == *span && entry.state != State::Left)
    }
}

thread_local! {
    static ENTERED: RefCell<Entered> = const {
        RefCell::new(Entered { entries: Vec::new(), set_aside: 0 })
    };
}

/// Does nothing in a thread that is ending.
fn edit(work: impl FnOnce(&mut Entered)) {
    let _ = ENTERED.try_with(|entered| {
        let mut entered = entered.borrow_mut();
        work(&mut entered);
        entered.settle();
    });
}

pub(crate) fn enter(span: &Id, labels: Arc<Labels>) {
    edit(|entered| {
        entered.entries.push(Entry {
            span: span.clone(),
            labels,
            outer_labels: current_labels(),
            state: State::Changed,
        });
    });
}

pub(crate) fn change(span: &Id, labels: &Arc<Labels>) {
    edit(|entered| {
        for entry in entered.each_of(span) {
            (entry.labels, entry.state) = (labels.clone(), State::Changed);
        }
    });
}

pub(crate) fn leave(span: &Id) {
    edit(|entered| {
        if let Some(entry) = entered.each_of(span).next() {
            entry.state = State::Left;
        }
    });
}

/// Must be dropped after the scope has put the thread's labels back.
pub(crate) struct Scope(usize);

impl Scope {
    pub(crate) fn begin() -> Self {
        let mut outer = 0;
        edit(|entered| outer = std::mem::replace(&mut entered.set_aside, entered.entries.len()));
        Self(outer)
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        edit(|entered| {
            entered.entries.truncate(entered.set_aside);
            entered.set_aside = self.0.min(entered.entries.len());
        });
    }
}
