//! Sends expressions.

use std::sync::Arc;

use remgpu_proto::v1::{self, array_step, command};

use super::elements::wire_shape;
use super::node::{Kind, Node};
use super::{Elements, Reduction};
use crate::memory::extents;
use crate::raw;

/// Where a node's values go.
pub(super) struct Output<'a> {
    pub to: &'a Elements,
    pub value: &'a Arc<Node>,
    pub reduction: Reduction,
    pub is_cumulative: bool,
    pub indices: &'a [Arc<Node>],
}

impl<'a> Output<'a> {
    pub fn plain(to: &'a Elements, value: &'a Arc<Node>) -> Self {
        Self { to, value, reduction: Reduction::Unspecified, is_cumulative: false, indices: &[] }
    }
}

/// One command in the making, which names buffers.
pub(super) struct Request<'a>(pub &'a raw::Context);

impl Request<'_> {
    pub fn handle(&self, elements: &Elements) -> u64 {
        self.0.keep_for_recording(&elements.buffer);
        elements.buffer.handle()
    }

    pub fn operand(&self, elements: &Elements) -> v1::ArrayOperand {
        v1::ArrayOperand { buffer: self.handle(elements), ..elements.operand() }
    }

    /// The command writes only what nothing that is held back reads.
    pub fn send(self, command: impl Into<command::Kind>) {
        self.0.send_ahead(command.into());
    }
}

struct Steps<'a> {
    request: &'a Request<'a>,
    steps: Vec<v1::ArrayStep>,
    /// The node of each step.
    nodes: Vec<&'a Node>,
    dimensions: usize,
}

impl<'a> Steps<'a> {
    /// The number of a node's step, which is added if need be.
    fn of(&mut self, node: &'a Node) -> u64 {
        use array_step::Kind as Step;
        if let Some(known) = self.nodes.iter().position(|&known| std::ptr::eq(known, node)) {
            return known as u64;
        }
        // The longest goes first, so that the server has few values to keep at once.
        if let Some(longest) = node.arguments.iter().max_by_key(|argument| argument.weight) {
            self.of(longest);
        }
        let arguments: Vec<_> = node.arguments.iter().map(|argument| self.of(argument)).collect();
        let operand = |elements| Some(self.request.operand(elements));
        let r#type = node.data_type.into();
        let step = match &node.kind {
            Kind::Stored(elements) => Step::Load(self.request.operand(elements)),
            Kind::Literal(data) => {
                Step::Literal(array_step::Literal { r#type, data: data.clone(), number: None })
            }
            Kind::Index(back) => Step::Position((self.dimensions - 1 - back) as u64),
            &Kind::Apply(function) => {
                Step::Apply(array_step::Apply { function: function.into(), arguments })
            }
            Kind::Convert => Step::Convert(array_step::Convert { value: arguments[0], r#type }),
            Kind::Gather(array) => {
                Step::Gather(array_step::Gather { array: operand(array), indices: arguments })
            }
            Kind::Search { sorted, is_right } => Step::Search(array_step::Search {
                sorted: operand(sorted),
                value: arguments[0],
                right: *is_right,
            }),
            Kind::SparseProduct { arrays: [columns, values, dense], longest_row } => {
                Step::SparseProduct(array_step::SparseProduct {
                    start: arguments[0],
                    end: arguments[1],
                    columns: operand(columns),
                    values: operand(values),
                    dense: operand(dense),
                    longest_row: *longest_row as u64,
                })
            }
        };
        self.steps.push(v1::ArrayStep { kind: Some(step) });
        self.nodes.push(node);
        self.steps.len() as u64 - 1
    }
}

/// `shape` has at least as many dimensions as any node.
pub(super) fn evaluate(
    context: &raw::Context,
    shape: &[usize],
    axes: &[usize],
    outputs: &[Output<'_>],
) {
    let request = Request(context);
    let shape = wire_shape(shape);
    let mut steps =
        Steps { request: &request, steps: Vec::new(), nodes: Vec::new(), dimensions: shape.len() };
    let mut described = Vec::new();
    for output in outputs {
        described.push(v1::ArrayOutput {
            array: Some(request.operand(output.to)),
            value: Some(steps.of(output.value)),
            reduction: output.reduction.into(),
            cumulative: output.is_cumulative,
            indices: output.indices.iter().map(|index| steps.of(index)).collect(),
        });
    }
    let steps = steps.steps;
    request.send(v1::EvaluateRequest {
        steps,
        outputs: described,
        shape,
        axes: extents(axes),
        ..Default::default()
    });
}
