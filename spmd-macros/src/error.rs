//! The compile errors of one item, which are all reported together.

use std::fmt::Display;

use proc_macro2::{Delimiter, Group, Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};

use crate::span::SpanRange;

/// A compile error.
pub struct Error {
    span: SpanRange,
    message: String,
    trace: Option<Box<RateTrace>>,
}

/// The secondary spans and notes of a violated rate constraint.
pub struct RateTrace {
    /// The required rate, as the name of a trait, with the span of the attribute.
    pub constraint: Ident,
    /// The source of the higher rate, as the name of a type.
    pub source_name: String,
    pub source_span: SpanRange,
    pub label: String,
    pub notes: Vec<String>,
}

impl Error {
    /// Reports `problem` at `span`. `help` says what to write instead.
    pub fn new(span: impl Into<SpanRange>, problem: impl Display, help: impl Display) -> Self {
        Self { span: span.into(), message: format!("{problem}\nhelp: {help}"), trace: None }
    }

    /// Reports `message` at `span`, and shows where the rate comes from.
    pub fn with_trace(span: SpanRange, message: String, trace: RateTrace) -> Self {
        Self { span, message, trace: Some(Box::new(trace)) }
    }
}

impl From<syn::Error> for Error {
    fn from(error: syn::Error) -> Self {
        Self { span: error.span().into(), message: error.to_string(), trace: None }
    }
}

impl RateTrace {
    /// An unsatisfied trait bound. `compile_error!` has one span, but for a bound rustc also shows the type and the trait.
    fn expand_failing_bound(&self, span: SpanRange, message: &str) -> TokenStream {
        let Self { constraint, source_name, source_span, label, notes } = self;
        let escape = |text: &str| text.replace('{', "{{").replace('}', "}}");
        let (message, label, notes) = (escape(message), escape(label), notes.iter().map(|note| escape(note)));
        let [declared, used] = [source_span.last, span.first].map(|span| Ident::new_raw(source_name, span));
        let (keyword, fields) = (quote_spanned!(source_span.first=> struct), quote_spanned!(source_span.last=> {}));
        let function = quote_spanned!(constraint.span()=> const fn this_attribute<T: #constraint>() {});
        let generics = quote_spanned!(span.last=> <>);
        quote!({
            #[diagnostic::on_unimplemented(message = #message, label = #label, #(note = #notes),*)]
            trait #constraint {}
            #[diagnostic::do_not_recommend]
            impl #constraint for () {}
            #keyword #declared #fields
            #function
            this_attribute::<#used #generics>()
        })
    }
}

/// An expression. Without a trace, it is a macro call, which is also valid as an item.
impl ToTokens for Error {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let message = &self.message;
        if let Some(trace) = &self.trace {
            return tokens.extend(trace.expand_failing_bound(self.span, message));
        }
        let mut arguments = Group::new(Delimiter::Brace, quote!(#message));
        arguments.set_span(self.span.last);
        tokens.extend(quote_spanned!(self.span.first=> ::core::compile_error! #arguments));
    }
}

/// The accumulated errors.
#[derive(Default)]
pub struct Errors(pub Vec<Error>);

impl Errors {
    /// Reports `problem` at `span`. `help` says what to write instead.
    pub fn add(&mut self, span: impl Into<SpanRange>, problem: impl Display, help: impl Display) {
        self.0.push(Error::new(span, problem, help));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The errors in source order.
    pub fn into_sorted(mut self) -> Vec<Error> {
        self.0.sort_by_key(|error| error.span.get_line_column());
        self.0
    }
}
