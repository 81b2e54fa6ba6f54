//! A pass in the making: its values and places, and how it becomes an operation.

use std::cell::RefCell;
use std::sync::Arc;

use super::Call;
use super::view::{View, element_count};
use crate::array::{
    Builder, Class, Code, Division, Instruction, Pass, Place, Program, Sink, SinkKind, Value,
    block_threads,
};
use crate::backend::lacks;
use crate::data_type::DataType;
use crate::error::{Result, error};
use crate::memory::Buffer;
use crate::op::Action;
use crate::op::check::operands::{Access, Operands};
use crate::task::Task;

/// What an element that is not beside the last one costs to fetch, in bytes.
const SECTOR_BYTES: f64 = 32.0;

pub(super) struct Draft {
    pub shape: Vec<u64>,
    pub builder: Builder,
    places: RefCell<Vec<DraftPlace>>,
}

/// A real array over the draft's shape.
#[derive(Clone)]
pub(super) struct DraftPlace {
    pub view: View,
    /// Along the draft's axes.
    pub strides: Vec<i64>,
    /// From one chunk to the next.
    pub chunk_stride: i64,
    pub step: i64,
    /// How many steps an instruction reads of it.
    pub visits: f64,
}

impl DraftPlace {
    fn is_same(&self, other: &Self) -> bool {
        let key = |place: &Self| {
            let allocation = place.view.buffer.as_ref().map(Buffer::allocation_key);
            (
                allocation,
                place.view.data_type,
                place.view.offset,
                place.chunk_stride,
                place.step,
                place.visits,
            )
        };
        key(self) == key(other) && self.strides == other.strides
    }
}

/// A [`Sink`] whose values have no registers yet.
#[derive(Clone, Copy)]
pub(super) struct DraftSink<'a> {
    pub kind: SinkKind,
    pub values: [Value<'a>; 2],
    pub targets: [Option<usize>; 2],
}

/// Neighbouring axes that all places walk as one.
struct Axis {
    extent: u64,
    strides: Vec<i64>,
}

impl Draft {
    pub fn new(shape: &[u64]) -> Result<Self> {
        element_count(shape)?;
        Ok(Self { shape: shape.into(), builder: Builder::default(), places: RefCell::default() })
    }

    pub fn add_place(&self, place: DraftPlace) -> usize {
        let mut places = self.places.borrow_mut();
        places.iter().position(|known| known.is_same(&place)).unwrap_or_else(|| {
            places.push(place);
            places.len() - 1
        })
    }

    /// The place of a real view, whose further axis with this `step` an instruction may index.
    pub fn indexed_place(&self, view: &View, step: i64, visits: f64) -> Result<usize> {
        let strides = view.strides_over(&self.shape)?;
        Ok(self.add_place(DraftPlace {
            view: view.clone(),
            strides,
            chunk_stride: 0,
            step,
            visits,
        }))
    }

    pub fn place(&self, view: &View) -> Result<usize> {
        self.indexed_place(view, 0, 1.0)
    }

    pub fn load(&self, view: &View) -> Result<Value<'_>> {
        Ok(self.builder.add(Code::Load(self.place(view)?), Class::of(view.data_type), &[]))
    }

    /// From this many elements further on, which the caller has kept inside the array.
    pub fn load_at<'a>(&'a self, view: &View, further: Value<'a>) -> Result<Value<'a>> {
        let place = self.indexed_place(view, 1, 1.0)?;
        Ok(self.builder.add(Code::LoadAt(place), Class::of(view.data_type), &[further]))
    }

    /// The sum of the position's indices, each times its stride.
    pub fn counter(&self, strides: Vec<i64>) -> Result<Value<'_>> {
        let place = self.place(&View::counter(&self.shape, strides))?;
        Ok(self.builder.add(Code::Position(place), Class::Signed, &[]))
    }

    pub fn index(&self, axis: usize) -> Result<Value<'_>> {
        self.counter((0..self.shape.len()).map(|each| (each == axis).into()).collect())
    }

    pub fn store<'a>(&self, view: &View, value: Value<'a>) -> Result<DraftSink<'a>> {
        let targets = [Some(self.place(view)?), None];
        Ok(DraftSink { kind: SinkKind::Store, values: [value; 2], targets })
    }

    /// As `store`, and as `load_at`.
    pub fn store_at<'a>(&self, view: &View, values: [Value<'a>; 2]) -> Result<DraftSink<'a>> {
        let targets = [Some(self.indexed_place(view, 1, 1.0)?), None];
        Ok(DraftSink { kind: SinkKind::StoreAt, values, targets })
    }

    /// Adds a pass that reduces nothing. It computes the `checks` even if no sink needs them.
    pub fn emit(
        &self,
        call: &mut Call<'_>,
        sinks: &[DraftSink<'_>],
        checks: &[Value<'_>],
    ) -> Result<()> {
        self.emit_divided(call, sinks, checks, None)
    }

    /// `reduced` says which axes lie along a row, and how the rows are divided.
    pub fn emit_divided(
        &self,
        call: &mut Call<'_>,
        sinks: &[DraftSink<'_>],
        checks: &[Value<'_>],
        reduced: Option<(&[bool], Division)>,
    ) -> Result<()> {
        let device = call.routines.device;
        let (mut program, constants, used) = self.program(sinks, checks);
        let has_doubles = program.types.contains(&DataType::Float64)
            || program.instructions.iter().any(|step| {
                step.class == Class::Double || step.code == Code::Convert(DataType::Float64)
            });
        if has_doubles && !device.supports_double {
            return Err(lacks("float64"));
        }
        let is_reduced = |axis: usize| reduced.is_some_and(|(axes, _)| axes[axis]);
        let mut kept = self.axes(&used, |axis| !is_reduced(axis));
        let mut along = self.axes(&used, is_reduced);
        if along.is_empty() {
            let last = if reduced.is_none() { kept.pop() } else { None };
            along.push(last.unwrap_or(Axis { extent: 1, strides: vec![0; used.len()] }));
        }
        let [count, length] =
            [&kept, &along].map(|axes| axes.iter().map(|axis| axis.extent).product());
        let transposes = kept.last().is_some_and(|rows| {
            let mut strides = rows.strides.iter().zip(&along[0].strides);
            strides.any(|(down, across)| down.abs() == 1 && across.abs() > 8)
        });
        let division = reduced.map_or_else(
            || Division::element_wise(block_threads(device), count, length, transposes),
            |(_, division)| division,
        );
        let chunk_strides = used.iter().map(|place| place.chunk_stride).collect();
        kept.insert(0, Axis { extent: division.chunks(length), strides: chunk_strides });
        program.kept_rank = kept.len();
        program.rank = kept.len() + along.len();
        require_room(&program)?;
        let axes: Vec<_> = kept.into_iter().chain(along).collect();

        let mut operands = Operands::on_device();
        let mut places = Vec::new();
        for (number, DraftPlace { view, step, .. }) in used.iter().enumerate() {
            let is_written = program.sinks.iter().any(|sink| sink.targets.contains(&Some(number)));
            let access = if is_written { Access::Write } else { Access::Read };
            let hold = |buffer: &Buffer| operands.hold(view.name, &buffer.allocation, access);
            places.push(Place {
                allocation: view.buffer.as_ref().map(hold).transpose()?,
                offset: view.offset,
                step: *step,
                strides: axes.iter().map(|axis| axis.strides[number]).collect(),
            });
        }
        let plain = |stride: i64| u8::try_from(stride).ok().filter(|&small| small <= 1);
        let of_place = |place: &Place| [place.strides[axes.len() - 1], place.step].map(plain);
        program.plain_strides = places.iter().map(of_place).collect();
        let pass = Pass {
            cost: cost(&program, &used),
            bytes: used.iter().map(|place| self.bytes(place)).sum(),
            extents: axes.iter().map(|axis| axis.extent).collect(),
            program,
            constants,
            places,
            division,
        };
        let requested = division.blocks(pass.rows());
        let limit = i32::MAX.cast_unsigned();
        if requested > limit.into() {
            return Err(error!(
                LimitExceeded,
                "the shape needs {requested} blocks of threads, and a device starts {limit}",
                requested,
                limit
            ));
        }
        let is_empty = count == 0 || length == 0 && reduced.is_none();
        let action =
            if is_empty { Action::Nothing } else { Action::Run(Task::Array(Arc::new(pass))) };
        call.ops.push(operands.into_op(action));
        Ok(())
    }

    /// The program without its ranks, its constants, and the places that it uses.
    fn program(
        &self,
        drafts: &[DraftSink<'_>],
        checks: &[Value<'_>],
    ) -> (Program, Vec<u64>, Vec<DraftPlace>) {
        let results: Vec<_> =
            drafts.iter().flat_map(|sink| sink.values).chain(checks.iter().copied()).collect();
        let (mut instructions, registers) = self.builder.finish(&results);
        let mut used = Vec::new();
        let mut renumber = |place: &mut usize| {
            let number = used.iter().position(|known| known == place).unwrap_or(used.len());
            if number == used.len() {
                used.push(*place);
            }
            *place = number;
        };
        let mut constants = Vec::new();
        for instruction in &mut instructions {
            instruction.places().iter_mut().for_each(&mut renumber);
            if let Code::Constant(word) = &mut instruction.code {
                constants.push(*word);
                *word = constants.len() as u64 - 1;
            }
        }
        let mut sinks = Vec::new();
        for (&DraftSink { mut kind, values, mut targets }, own) in
            drafts.iter().zip(registers.chunks(2))
        {
            targets.iter_mut().flatten().for_each(&mut renumber);
            if let SinkKind::Scan(_, Some(seeds)) = &mut kind {
                seeds.iter_mut().for_each(&mut renumber);
            }
            sinks.push(Sink { kind, class: values[0].class, values: [own[0], own[1]], targets });
        }
        let places = self.places.borrow();
        let used: Vec<_> = used.into_iter().map(|place| places[place].clone()).collect();
        let program = Program {
            registers: instructions.iter().map(|step| step.to + 1).max().unwrap_or(1),
            instructions,
            sinks,
            types: used.iter().map(|place| place.view.data_type).collect(),
            plain_strides: Vec::new(),
            kept_rank: 0,
            rank: 0,
            constants: constants.len(),
        };
        (program, constants, used)
    }

    /// The chosen axes, in order, as few as they can be made.
    fn axes(&self, places: &[DraftPlace], is_chosen: impl Fn(usize) -> bool) -> Vec<Axis> {
        let mut axes: Vec<Axis> = Vec::new();
        for (number, &extent) in self.shape.iter().enumerate() {
            if extent == 1 || !is_chosen(number) {
                continue;
            }
            let strides: Vec<_> = places.iter().map(|place| place.strides[number]).collect();
            let spans = strides.iter().map(|stride| stride * extent.cast_signed());
            match axes.last_mut() {
                Some(outer) if spans.eq(outer.strides.iter().copied()) => {
                    *outer = Axis { extent: outer.extent * extent, strides };
                }
                _ => axes.push(Axis { extent, strides }),
            }
        }
        axes
    }

    /// An element that is broadcast is taken to stay in the cache.
    fn bytes(&self, place: &DraftPlace) -> f64 {
        let size = place.view.data_type.size() as f64;
        if place.view.buffer.is_none() {
            return 0.0;
        }
        if place.step != 0 {
            return self.shape.iter().product::<u64>() as f64 * place.visits * size;
        }
        let walked = self.shape.iter().zip(&place.strides).filter(|&(_, &stride)| stride != 0);
        let nearest = walked.clone().map(|(_, stride)| stride.unsigned_abs()).min().unwrap_or(1);
        walked.map(|(&extent, _)| extent as f64).product::<f64>()
            * (nearest as f64 * size).min(SECTOR_BYTES)
    }
}

fn cost(program: &Program, places: &[DraftPlace]) -> f64 {
    let of = |step: &Instruction| match step.code {
        Code::Apply(function) => function.row().cost.into(),
        Code::Search(place) | Code::RowProduct([place, ..]) => 8.0 * (1.0 + places[place].visits),
        Code::LoadAt(_) => 8.0,
        _ => 1.0,
    };
    program.instructions.iter().map(of).sum::<f64>() + (places.len() + program.sinks.len()) as f64
}

fn require_room(program: &Program) -> Result<()> {
    let needs = [
        ("arrays", program.types.len(), Program::PLACES),
        ("outputs", program.sinks.len(), Program::SINKS),
        ("values at once", program.registers, Program::REGISTERS),
        ("words of code", program.plan_words() + program.instructions.len(), Program::WORDS),
    ];
    match needs.into_iter().find(|&(_, requested, limit)| requested > limit) {
        None => Ok(()),
        Some((what, requested, limit)) => Err(error!(
            LimitExceeded,
            "the expression needs {requested} {what}, and the limit is {limit}; split it. \
             A complex number counts as two",
            requested,
            limit
        )),
    }
}
