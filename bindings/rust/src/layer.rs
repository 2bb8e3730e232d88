use crate::entered::{self, Labels};
use std::fmt::{self, Write};
use std::sync::Arc;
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

    fn collector(&self) -> Collector<'_> {
        Collector {
            wanted: &self.fields,
            found: Labels::new(),
        }
    }
}

/// Kept with a span, and includes its ancestors' fields.
struct SpanLabels(Arc<Labels>);

struct Collector<'a> {
    wanted: &'a [&'static str],
    found: Labels,
}

impl Collector<'_> {
    fn laid_over(mut self, earlier: Option<&SpanLabels>) -> SpanLabels {
        for label in earlier.iter().flat_map(|labels| labels.0.iter()) {
            if self.found.iter().all(|(key, _)| *key != label.0) {
                self.found.push(label.clone());
            }
        }
        SpanLabels(Arc::new(self.found))
    }
}

impl Visit for Collector<'_> {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        if self.wanted.contains(&field.name()) {
            // format! would panic if the value gave an error.
            let mut text = String::new();
            let _ = write!(text, "{value:?}");
            self.found.push((field.name(), text));
        }
    }
}

// A field is formatted with no lock held, since its Debug may itself use spans.
impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for TracingLayer {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let Some(span) = context.span(id) else { return };
        let mut collector = self.collector();
        collector.found.push(("span_name", span.name().to_owned()));
        attributes.record(&mut collector);
        // The span itself has labels already if another layer of this type came first.
        let inherited = span.scope().find_map(|each| {
            each.extensions()
                .get::<SpanLabels>()
                .map(|labels| SpanLabels(labels.0.clone()))
        });
        span.extensions_mut()
            .replace(collector.laid_over(inherited.as_ref()));
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        let mut collector = self.collector();
        values.record(&mut collector);
        let Some(span) = context.span(id).filter(|_| !collector.found.is_empty()) else {
            return;
        };
        let mut extensions = span.extensions_mut();
        if let Some(labels) = extensions.get_mut::<SpanLabels>() {
            *labels = collector.laid_over(Some(labels));
            entered::change(id, &labels.0);
        }
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        let Some(span) = context.span(id) else { return };
        let extensions = span.extensions();
        if let Some(labels) = extensions.get::<SpanLabels>() {
            entered::enter(id, labels.0.clone());
        }
    }

    fn on_exit(&self, id: &Id, _: Context<'_, S>) {
        entered::leave(id);
    }
}
