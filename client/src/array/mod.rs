//! Arrays of any type and number of dimensions, with NumPy's rules and lazy evaluation.
//!
//! ```
//! # use remgpu_client::{Blocking, Client, Device};
//! # let server = remgpu_server::Server::start(Default::default())?;
//! # let gpu = Client::connect(&server.address().to_string()).wait()?.context(Device::Best).wait()?;
//! let a = gpu.array(&[1.0f32, 2.0, 3.0, 5.0, 7.0, 9.0], &[2, 3]).wait()?;
//! let centred = (&a - a.mean(&[1])?.insert_axis(1)?)?;
//! let squares = (&centred * &centred)?.sum(&[1])?; // one pass, and no temporary
//! assert_eq!(squares.to_vec::<f32>().wait()?, [2.0, 8.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A call checks types and shapes, and returns at once. An element-wise result is computed only when
//! its elements are needed, when something that it reads is about to change, or before any command
//! that is not an array's own, such as [`synchronize`](crate::Context::synchronize). That never shows
//! in a result. What the server refuses, such as a bad index or too little memory, is the error of a
//! later call that waits.

mod creation;
mod elements;
mod elementwise;
mod indexing;
mod linalg;
mod node;
mod operators;
mod ordering;
mod product;
mod random;
mod reductions;
mod request;
mod solver;
mod sparse;
mod types;
mod views;

use std::sync::Arc;

use parking_lot::Mutex;
pub use remgpu_proto::v1::{ArrayFunction as Function, ArrayReduction as Reduction, DataType};

pub use elements::Elements;
pub use elementwise::Term;
pub use linalg::{Factors, FourierDirection};
pub use ordering::{Order, SearchSide, Unique};
pub use random::Generator;
pub use solver::SolverOptions;
pub use sparse::CsrMatrix;
pub use types::{Number, promote};

use crate::raw::{self, Deferred};
use crate::{Context, Error, ErrorReason, Result};
use node::{Kind, Node};
use request::Output;

/// An array on a device. Clones and views share its elements.
#[derive(Clone)]
pub struct Array {
    /// Where the work on it goes.
    context: raw::Context,
    value: Arc<Value>,
}

struct Value {
    data_type: DataType,
    shape: Vec<usize>,
    state: Mutex<State>,
}

struct State {
    /// Expressions that have taken an earlier node keep that. It reads the same as long as they
    /// are held back.
    node: Arc<Node>,
    /// Until it has elements of its own: where it is to be computed.
    home: Option<raw::Context>,
}

impl State {
    fn evaluate(&mut self) -> Result<Arc<Elements>> {
        if let (None, Kind::Stored(elements)) = (&self.home, &self.node.kind) {
            return Ok(elements.clone());
        }
        let home = self.home.as_ref().expect("only stored elements have no home");
        let elements = Arc::new(Elements::allocate(home, self.node.data_type, &self.node.shape)?);
        request::evaluate(home, &elements.shape, &[], &[Output::plain(&elements, &self.node)]);
        *self = Self { node: Node::stored(elements.clone()), home: None };
        Ok(elements)
    }
}

impl Deferred for Value {
    fn settle(&self, written: Option<&Arc<raw::Buffer>>) -> bool {
        let mut state = self.state.lock();
        if written.is_some_and(|buffer| !state.node.reads_buffer(buffer)) {
            return state.home.is_some();
        }
        // This fails only in a forked child, where the command that follows does too.
        let _ = state.evaluate();
        false
    }
}

fn refusal(reason: ErrorReason, message: String) -> Error {
    Error::rejected(reason, message)
}

fn misshapen(message: String) -> Error {
    refusal(ErrorReason::LengthMismatch, message)
}

fn mistyped(message: String) -> Error {
    refusal(ErrorReason::TypeMismatch, message)
}

fn invalid(message: String) -> Error {
    refusal(ErrorReason::InvalidValue, message)
}

impl Array {
    /// An array that stands for elements of a buffer, and whose work goes to `context`. The server
    /// checks the bounds when they are used.
    pub fn from_elements(context: &raw::Context, elements: Elements) -> Self {
        Self::of(context, Node::stored(Arc::new(elements)), None)
    }

    /// One that is computed when it is needed.
    fn lazy(context: &raw::Context, node: Arc<Node>) -> Self {
        let array = Self::of(context, node, Some(context.clone()));
        context.deferrals().add(Arc::downgrade(&array.value) as _);
        array
    }

    fn of(context: &raw::Context, node: Arc<Node>, home: Option<raw::Context>) -> Self {
        let value = Value {
            data_type: node.data_type,
            shape: node.shape.clone(),
            state: Mutex::new(State { node, home }),
        };
        Self { context: context.clone(), value: Arc::new(value) }
    }

    /// A new one in the same queue.
    fn fresh(&self, data_type: DataType, shape: &[usize]) -> Result<Self> {
        Ok(Self::from_elements(&self.context, Elements::allocate(&self.context, data_type, shape)?))
    }

    /// The type of its elements.
    pub fn data_type(&self) -> DataType {
        self.value.data_type
    }

    /// Its extents. A single element has none.
    pub fn shape(&self) -> &[usize] {
        &self.value.shape
    }

    /// How many elements it has.
    pub fn len(&self) -> usize {
        self.shape().iter().product()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.shape().contains(&0)
    }

    /// The same array, but with the work on it going to another queue of its context, or into a
    /// graph: see [`GraphBuilder::steps`](crate::GraphBuilder::steps). A result belongs where its
    /// first operand does, or in the graph if any operand does.
    #[must_use]
    pub fn on(&self, queue: &Context) -> Self {
        Self { context: queue.raw.clone(), value: self.value.clone() }
    }

    /// Starts to compute it, if that has been put off, and tells where its elements are.
    pub fn elements(&self) -> Result<Arc<Elements>> {
        self.value.state.lock().evaluate()
    }

    /// What an expression in `context` reads for it.
    fn node(&self, context: &raw::Context) -> Result<Arc<Node>> {
        let mut state = self.value.state.lock();
        if state.home.as_ref().is_some_and(|home| !home.is_same_line(context)) {
            state.evaluate()?;
        }
        Ok(state.node.clone())
    }

    fn axis(&self, axis: usize) -> Result<usize> {
        let dimensions = self.shape().len();
        if axis >= dimensions {
            return Err(invalid(format!("there is no axis {axis} in {dimensions} dimensions")));
        }
        Ok(axis)
    }
}

/// Where work on these arrays goes.
fn context_of<'a>(arrays: impl IntoIterator<Item = &'a Array>) -> Result<&'a raw::Context> {
    let mut contexts = arrays.into_iter().map(|array| &array.context);
    let mut chosen =
        contexts.next().ok_or_else(|| invalid("at least one operand must be an array".into()))?;
    for context in contexts {
        // Handles mean something only in their own context, so the server could not tell.
        if !context.is_same_context(chosen) {
            return Err(invalid("the arrays belong to different contexts or jobs".into()));
        }
        if context.recording_depth() > chosen.recording_depth() {
            chosen = context;
        }
    }
    Ok(chosen)
}

impl std::fmt::Debug for Array {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Array({} {:?})", types::name(self.data_type()), self.shape())
    }
}
