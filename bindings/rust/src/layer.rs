use crate::context::{attach_labels, current_labels, set_label};
use std::cell::RefCell;
use std::fmt;
use tracing_core::field::{Field, Visit};
use tracing_core::span::{Attributes, Id, Record};
use tracing_core::Subscriber;
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

/// Labels samples with `span_name`, the name of the innermost `tracing` span, and with chosen fields.
#[derive(Clone, Debug, Default)]
pub struct TracingLayer {
    fields: Vec<&'static str>,
}

impl TracingLayer {
    /// A layer that takes no fields.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes a label of this field, in each span that has it and in the children that it has from then
    /// on. Choose fields with [few values](crate::Context::with_label).
    #[must_use]
    pub fn with_field(mut self, name: &'static str) -> Self {
        self.fields.push(name);
        self
    }

    fn collector<'a>(&'a self, labels: &'a mut FieldLabels) -> Collector<'a> {
        Collector {
            wanted: &self.fields,
            labels,
        }
    }
}

/// Kept with a span, and includes its ancestors'.
#[derive(Clone, Default)]
struct FieldLabels(Vec<(&'static str, String)>);

struct Collector<'a> {
    wanted: &'a [&'static str],
    labels: &'a mut FieldLabels,
}

impl Visit for Collector<'_> {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        if self.wanted.contains(&field.name()) {
            self.labels.0.retain(|(key, _)| *key != field.name());
            self.labels.0.push((field.name(), format!("{value:?}")));
        }
    }
}

struct Entry {
    span: Id,
    outer_labels: u32,
}

thread_local! {
    static ENTERED: RefCell<Vec<Entry>> = const { RefCell::new(Vec::new()) };
}

/// Does nothing in a thread that is ending.
fn with_entered(work: impl FnOnce(&mut Vec<Entry>)) {
    let _ = ENTERED.try_with(|entered| work(&mut entered.borrow_mut()));
}

fn apply<S: Subscriber + for<'a> LookupSpan<'a>>(id: &Id, context: &Context<'_, S>) {
    let Some(span) = context.span(id) else { return };
    set_label("span_name", span.name());
    let extensions = span.extensions();
    if let Some(labels) = extensions.get::<FieldLabels>() {
        for (key, value) in &labels.0 {
            set_label(key, value);
        }
    }
}

fn labels_of<S: Subscriber + for<'a> LookupSpan<'a>>(
    id: &Id,
    context: &Context<'_, S>,
) -> FieldLabels {
    let mut ancestry = context.span_scope(id).into_iter().flatten();
    let nearest = ancestry.find_map(|span| span.extensions().get::<FieldLabels>().cloned());
    nearest.unwrap_or_default()
}

// A field is formatted with no lock held, since its Debug may itself use spans.
impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for TracingLayer {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let Some(span) = context.span(id) else { return };
        let mut labels = labels_of(id, &context);
        attributes.record(&mut self.collector(&mut labels));
        span.extensions_mut().replace(labels);
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        let Some(span) = context.span(id) else { return };
        let mut labels = labels_of(id, &context);
        values.record(&mut self.collector(&mut labels));
        span.extensions_mut().replace(labels);
        with_entered(|entered| {
            if entered.last().is_some_and(|entry| entry.span == *id) {
                apply(id, &context);
            }
        });
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        with_entered(|entered| {
            entered.push(Entry {
                span: id.clone(),
                outer_labels: current_labels(),
            });
            apply(id, &context);
        });
    }

    fn on_exit(&self, id: &Id, context: Context<'_, S>) {
        with_entered(|entered| {
            let Some(index) = entered.iter().rposition(|entry| entry.span == *id) else {
                return;
            };
            attach_labels(entered.remove(index).outer_labels);
            // Spans may be left in any order.
            for entry in &mut entered[index..] {
                entry.outer_labels = current_labels();
                apply(&entry.span, &context);
            }
        });
    }
}
