//! The passes that recent expressions became, so that a loop's expressions are checked only once.
//!
//! Checking an expression takes longer than running it on a small array. Its outcome depends on the
//! request, on the device, and on what a [`Signature`] notes of each buffer, but not on which buffers
//! those are. The one exception is whether a buffer may be written, which is asked again each time.

use std::cell::RefCell;
use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::expression::{Expression, Step};
use super::outputs::Output;
use super::view::Array;
use crate::array::{Pass, block_threads};
use crate::description::Description;
use crate::error::{Reason, Result};
use crate::memory::{Access, Allocation, Use};
use crate::op::check::operands::Operands;
use crate::op::{Action, Op};
use crate::task::Task;

/// With these, a thread keeps less than 10 MiB.
const MOST_PLANS: usize = 256;
const MOST_WORDS: usize = 512;

struct Plan {
    pass: Arc<Pass>,
    /// For each of the operation's allocations, its number in the signature.
    uses: SmallVec<[(usize, Access); 3]>,
}

thread_local! {
    static PLANS: RefCell<HashMap<Vec<u64>, Plan>> = RefCell::default();
}

/// Equal for two expressions only if the checks cannot tell them apart.
pub(super) struct Signature<'a> {
    words: Vec<u64>,
    /// In the order in which they first appear.
    allocations: SmallVec<[&'a Arc<Allocation>; 4]>,
}

impl<'a> Signature<'a> {
    pub fn of(expression: &Expression<'a>, device: &Description) -> Self {
        let Expression { steps, outputs, shape, axes } = expression;
        let mut signature = Self { words: Vec::with_capacity(64), allocations: SmallVec::new() };
        // The checks ask nothing else of a device.
        signature.add([block_threads(device), device.supports_double.into()]);
        signature.add([steps.len() as u64]);
        signature.list(shape);
        signature.list(axes);
        for step in steps {
            signature.step(step);
        }
        for Output { array, value, reduction, is_cumulative, indices } in outputs {
            let reduction = reduction.map_or(0, |reduction| reduction as u64 + 1);
            signature.add([*value, reduction, (*is_cumulative).into()]);
            signature.list(indices);
            signature.array(array);
        }
        signature
    }

    /// The operation, if an expression like this one has been remembered.
    pub fn recall(&self) -> Option<Op> {
        PLANS.with_borrow(|plans| {
            let plan = plans.get(&self.words)?;
            let mut operands = Operands::on_device();
            for &(number, access) in &plan.uses {
                // After a refusal, the full check gives the error in its own words.
                operands.hold("an array", self.allocations[number], access).ok()?;
            }
            Some(operands.into_op(Action::Run(Task::Array(plan.pass.clone()))))
        })
    }

    /// Keeps what the checks have made of it, if that is one pass with no temporary.
    pub fn remember(self, op: &Op) {
        let Action::Run(Task::Array(pass)) = &op.action else { return };
        if self.words.len() > MOST_WORDS {
            return;
        }
        let uses = op.uses.iter().map(|held| Some((self.number(&held.allocation)?, held.access)));
        let Some(uses) = uses.collect() else { return };
        PLANS.with_borrow_mut(|plans| {
            if plans.len() == MOST_PLANS {
                plans.clear();
            }
            plans.insert(self.words, Plan { pass: pass.clone(), uses });
        });
    }

    fn number(&self, allocation: &Arc<Allocation>) -> Option<usize> {
        self.allocations.iter().position(|known| Arc::ptr_eq(known, allocation))
    }

    fn add(&mut self, words: impl IntoIterator<Item = u64>) {
        self.words.extend(words);
    }

    fn list<T: Copy + Into<u64>>(&mut self, items: &[T]) {
        self.add([items.len() as u64]);
        self.add(items.iter().map(|&item| item.into()));
    }

    fn array(&mut self, &Array { buffer, offset, shape, strides }: &Array<'a>) {
        let number = self.number(&buffer.allocation).unwrap_or_else(|| {
            self.allocations.push(&buffer.allocation);
            self.allocations.len() - 1
        });
        self.add([number as u64, buffer.location() as u64, buffer.data_type() as u64]);
        self.add([buffer.start, offset]);
        self.list(buffer.shape());
        self.list(shape);
        self.list::<u64>(bytemuck::cast_slice(strides));
    }

    /// Each kind starts with a number of its own.
    fn step(&mut self, step: &Step<'a>) {
        match step {
            Step::Load(array) => {
                self.add([0]);
                self.array(array);
            }
            Step::Literal(data_type, bytes) => {
                self.add([1, *data_type as u64]);
                self.list(bytes);
            }
            Step::Index { axis } => self.add([2, *axis]),
            Step::Apply(function, arguments) => {
                self.add([3, *function as u64]);
                self.list(arguments);
            }
            Step::Convert(value, to) => self.add([4, *value, *to as u64]),
            Step::Gather(array, indices) => {
                self.add([5]);
                self.list(indices);
                self.array(array);
            }
            Step::Search { sorted, value, right } => {
                self.add([6, *value, (*right).into()]);
                self.array(sorted);
            }
            Step::SparseProduct { row: [start, end], columns, values, dense, longest_row } => {
                self.add([7, *start, *end, *longest_row]);
                for array in [columns, values, dense] {
                    self.array(array);
                }
            }
        }
    }
}

/// Whether a recalled operation is what the full check has just made of its expression.
pub(super) fn agrees(recalled: &Op, checked: &Result<Op>) -> bool {
    let checked = match checked {
        Ok(checked) => checked,
        // Another thread can publish a buffer between the two.
        Err(error) => return error.reason == Reason::ReadOnly,
    };
    let identity = |held: &Use| (Arc::as_ptr(&held.allocation), held.access);
    match (&recalled.action, &checked.action) {
        (Action::Run(Task::Array(one)), Action::Run(Task::Array(other))) => {
            one == other && recalled.uses.iter().map(identity).eq(checked.uses.iter().map(identity))
        }
        _ => false,
    }
}
