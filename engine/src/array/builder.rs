//! Writes a program one value at a time. A value that is asked for twice is computed once, and one
//! that no result needs is dropped.

use std::cell::RefCell;
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use foldhash::HashMap;

use super::pass::{Code, Instruction};
use super::table::{Function, Gives};
use super::word::Class;
use crate::data_type::DataType;

#[derive(Default)]
pub(crate) struct Builder(RefCell<Values>);

/// Each instruction writes the register of its own number.
#[derive(Default)]
struct Values {
    instructions: Vec<Instruction>,
    numbers: HashMap<Instruction, usize>,
}

/// One word at each position.
#[derive(Clone, Copy)]
pub(crate) struct Value<'a> {
    builder: &'a Builder,
    number: usize,
    pub class: Class,
}

impl Builder {
    /// `class` is the instruction's own, and by default its result's.
    pub fn add<'a>(&'a self, code: Code, class: Class, given: &[Value<'a>]) -> Value<'a> {
        let mut arguments = [0; 3];
        for (argument, value) in arguments.iter_mut().zip(given) {
            *argument = value.number;
        }
        let instruction = Instruction { code, class, to: 0, arguments };
        let Values { instructions, numbers } = &mut *self.0.borrow_mut();
        let number = *numbers.entry(instruction).or_insert(instructions.len());
        if number == instructions.len() {
            instructions.push(instruction);
        }
        Value { builder: self, number, class }
    }

    pub fn constant(&self, class: Class, word: u64) -> Value<'_> {
        self.add(Code::Constant(word), class, &[])
    }

    pub fn integer(&self, value: i64) -> Value<'_> {
        self.constant(Class::Signed, value.cast_unsigned())
    }

    /// The instructions that `results` need, on as few registers as will do, and the register of
    /// each result. No instruction writes a register that it reads.
    pub fn finish(&self, results: &[Value<'_>]) -> (Vec<Instruction>, Vec<usize>) {
        let all = &self.0.borrow().instructions;
        let mut last_use = vec![None; all.len()];
        for result in results {
            last_use[result.number] = Some(usize::MAX);
        }
        for (number, instruction) in all.iter().enumerate().rev() {
            if last_use[number].is_some() {
                for &argument in instruction.arguments() {
                    last_use[argument].get_or_insert(number);
                }
            }
        }
        let mut registers = vec![0; all.len()];
        let mut free = Vec::new();
        let mut unused = 0..;
        let mut kept = Vec::new();
        for (number, instruction) in all.iter().enumerate() {
            if last_use[number].is_none() {
                continue;
            }
            let to = free.pop().or_else(|| unused.next()).unwrap_or_default();
            registers[number] = to;
            let mut arguments = [0; 3];
            for (register, &argument) in arguments.iter_mut().zip(instruction.arguments()) {
                *register = registers[argument];
                if last_use[argument].take_if(|last| *last == number).is_some() {
                    free.push(*register);
                }
            }
            kept.push(Instruction { to, arguments, ..*instruction });
        }
        (kept, results.iter().map(|result| registers[result.number]).collect())
    }
}

impl Value<'_> {
    /// A function of this and another of its class.
    pub fn with(self, function: Function, other: Self) -> Self {
        let row = function.row();
        if let (None, Some(formula)) = (row.kernels[self.class as usize], row.formula) {
            return formula(self, other);
        }
        let result = self.builder.add(Code::Apply(function), self.class, &[self, other]);
        match row.gives {
            Gives::Truth | Gives::Key => result.seen_as(Class::Unsigned),
            Gives::Same | Gives::Part | Gives::Pair => result,
        }
    }

    pub fn apply(self, function: Function) -> Self {
        self.with(function, self)
    }

    /// The same word.
    pub fn seen_as(self, class: Class) -> Self {
        Self { class, ..self }
    }

    /// The nearest value of a real type.
    pub fn convert(self, to: DataType) -> Self {
        if to == self.class.data_type() {
            return self;
        }
        self.builder.add(Code::Convert(to), self.class, &[self]).seen_as(Class::of(to))
    }

    /// A constant of its class.
    pub fn like(self, number: f64) -> Self {
        self.builder.constant(self.class, self.class.word(number))
    }

    /// For a bool: `yes` where it is true.
    pub fn select(self, yes: Self, no: Self) -> Self {
        self.builder.add(Code::Select, yes.class, &[self, yes, no])
    }

    pub fn abs(self) -> Self {
        self.apply(Function::Abs)
    }

    pub fn with_sign_of(self, other: Self) -> Self {
        self.with(Function::CopySign, other)
    }

    pub fn equals(self, other: Self) -> Self {
        self.with(Function::Equal, other)
    }

    pub fn is_below(self, other: Self) -> Self {
        self.with(Function::Less, other)
    }

    pub fn is_zero(self) -> Self {
        self.equals(self.like(0.0))
    }

    pub fn is_nan(self) -> Self {
        !self.equals(self)
    }

    pub fn is_finite(self) -> Self {
        (self * self.like(0.0)).is_zero()
    }

    pub fn is_infinite(self) -> Self {
        if !self.class.is_float() {
            return self.is_nan();
        }
        self.abs().equals(self.like(f64::INFINITY))
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $function:ident,)*) => {$(
        impl $operator for Value<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.with(Function::$function, other)
            }
        }
    )*};
}

operators! {
    Add add Add,
    Sub sub Subtract,
    Mul mul Multiply,
    Div div Divide,
    BitAnd bitand And,
    BitOr bitor Or,
}

impl Neg for Value<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.apply(Function::Negative)
    }
}

/// Of a bool.
impl Not for Value<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.is_zero()
    }
}
