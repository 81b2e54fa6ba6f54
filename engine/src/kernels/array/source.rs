//! The definitions that `c/array.h` expands, from the table of functions and a program.

use enum_iterator::all;

use super::plan::{self, instruction_code, packed, sink_words};
use crate::array::{Class, Code, FAULT_WORDS, Function, Gives, Instruction, Program};
use crate::data_type::DataType;
use crate::kernels::Dialect;
use crate::kernels::source::{define, each};

/// The functions that the fixed text calls, by the names that it gives them.
const BASIC: [(&str, Function); 6] = [
    ("ADD", Function::Add),
    ("SUBTRACT", Function::Subtract),
    ("MULTIPLY", Function::Multiply),
    ("MINIMUM", Function::Minimum),
    ("MAXIMUM", Function::Maximum),
    ("SORT_KEY", Function::SortKey),
];

/// The kernel for one program or, without one, the interpreter.
pub(crate) fn source(dialect: Dialect, threads: u64, program: Option<&Program>) -> String {
    let mut parts = vec![
        match dialect {
            Dialect::Cuda => include_str!("../c/cuda.h").into(),
            Dialect::OpenCl => include_str!("../c/opencl.h").into(),
        },
        define("THREADS", threads),
        define("INTERPRETS", u8::from(program.is_none())),
    ];
    parts.extend(numbers());
    parts.push(include_str!("../c/array_words.h").into());
    let basic = BASIC.map(|(_, function)| function);
    let is_used = |function: Function| {
        let applies = |step: &Instruction| step.code == Code::Apply(function);
        basic.contains(&function) || program.is_none_or(|own| own.instructions.iter().any(applies))
    };
    for function in all().filter(|&function| is_used(function)) {
        parts.extend(all().filter_map(|class| definition(function, class)));
    }
    parts.push(dispatcher("basic", &basic));
    match program {
        Some(program) => parts.extend(of_program(program)),
        None => {
            parts.push(dispatcher("any_function", Function::ALL));
            parts.extend(sizes(Program::PLACES, Program::SINKS, Program::REGISTERS));
            parts.push(define("WORDS", Program::WORDS));
            parts.push(define("AT_ONCE", 1));
        }
    }
    parts.push(include_str!("../c/array.h").into());
    parts.join("\n")
}

fn upper_case(name: impl std::fmt::Debug) -> String {
    format!("{name:?}").to_uppercase()
}

fn wide(word: u64) -> String {
    format!("((u64){word:#x}u)")
}

/// The numbers that the Rust side and the fixed text share.
fn numbers() -> Vec<String> {
    let size = |data_type: DataType| crate::task::to_usize(data_type.real().size());
    let mut parts = vec![
        define("HEADER_WORDS", Program::HEADER_WORDS),
        define("FIRST_FAULT_WORD", FAULT_WORDS.start),
        define("NO_PLACE", plan::NO_PLACE),
        define("REDUCER_BEST", plan::BEST),
        define("REDUCER_COMPLEX_PRODUCT", plan::COMPLEX_PRODUCT),
        define("SIZES", wide(packed(4, all().map(size)))),
    ];
    parts.extend(all::<DataType>().map(|each| define(&upper_case(each), each as u8)));
    parts.extend(all::<Class>().map(|each| define(&upper_case(each), each as u8)));
    parts.extend(BASIC.map(|(name, function)| define(name, function as u8)));
    for (prefix, names) in [("CODE", &plan::CODES[..]), ("KIND", &plan::KINDS[..])] {
        parts.extend(names.iter().zip(0..).map(|(name, n)| define(&format!("{prefix}_{name}"), n)));
    }
    parts
}

fn sizes(places: usize, sinks: usize, registers: usize) -> [String; 4] {
    [
        define("EACH_PLACE(DO)", each(0..places)),
        define("MOST_PLACES", places.max(1)),
        define("MOST_SINKS", sinks.max(1)),
        define("MOST_REGISTERS", registers),
    ]
}

/// Leaves text for doubles out on a device that has none.
fn guarded(class: Class, text: String) -> String {
    if class == Class::Double { format!("#if HAS_DOUBLE\n{text}\n#endif") } else { text }
}

fn name(function: Function, class: Class) -> String {
    format!("do_{function:?}_{class:?}")
}

fn definition(function: Function, class: Class) -> Option<String> {
    let row = function.row();
    let kernel = row.kernels[class as usize]?;
    let spelling = match kernel.class {
        Class::Signed => "i64",
        Class::Unsigned => "u64",
        Class::Single => "float",
        Class::Double => "double",
    };
    let own = upper_case(kernel.class);
    let result = if matches!(row.gives, Gives::Truth | Gives::Key) { "UNSIGNED" } else { &own };
    let body = kernel.text.replace("PACK", &format!("of_{own}"));
    let text = format!(
        "FUNCTION word {}(word x, word y) {{ typedef {spelling} T; \
         T a = as_{own}(x), b = as_{own}(y); return of_{result}({body}); }}",
        name(function, class)
    );
    Some(guarded(class, text))
}

/// A C function that applies any of these, by its number and class.
fn dispatcher(own_name: &str, functions: &[Function]) -> String {
    let mut lines = vec![format!(
        "FUNCTION word {own_name}(int function, int class_, word a, word b) {{ \
         switch (4 * function + class_) {{"
    )];
    for &function in functions {
        for class in
            all::<Class>().filter(|&class| function.row().kernels[class as usize].is_some())
        {
            let number = 4 * function as usize + class as usize;
            lines.push(guarded(
                class,
                format!("case {number}: return {}(a, b);", name(function, class)),
            ));
        }
    }
    lines.push("} return 0; }".into());
    lines.join("\n")
}

fn statement(instruction: &Instruction) -> String {
    let Instruction { code, class, to, .. } = *instruction;
    let [a, b, c] = [0, 1, 2].map(|place| {
        instruction
            .arguments()
            .get(place)
            .map_or("0".into(), |register| format!("e->r[{register}]"))
    });
    if let Code::Apply(function) = code {
        return format!("e->r[{to}] = {}({a}, {b}); ", name(function, class));
    }
    let (code, detail) = instruction_code(code);
    format!(
        "e->r[{to}] = execute(plan, row, e, {code}, {}, {detail}, {a}, {b}, {c}); ",
        class as u8
    )
}

/// How many elements a thread computes side by side. Long programs hide their loads without that.
fn at_once(program: &Program) -> u32 {
    let weight = |step: &Instruction| match step.code {
        Code::Apply(function) => function.row().cost,
        Code::Search(_) | Code::RowProduct(_) => 1000,
        Code::Load(_) | Code::LoadAt(_) => 4,
        _ => 0,
    };
    match program.instructions.iter().map(weight).sum() {
        0..=16 => 8,
        17..=64 => 4,
        65..=256 => 2,
        _ => 1,
    }
}

fn of_program(program: &Program) -> Vec<String> {
    let choice = |(number, sink)| format!("(n) == {number} ? {} : ", wide(sink_words(sink)[0]));
    let sinks: String = program.sinks.iter().enumerate().map(choice).collect();
    let plain = |which: usize| {
        let known = program.plain_strides.iter().map(|pair| pair[which].map_or(2, usize::from));
        wide(packed(2, known))
    };
    let mut parts = vec![
        define("PLAIN_STRIDES", plain(0)),
        define("PLAIN_STEPS", plain(1)),
        define("KEPT_RANK", program.kept_rank),
        define("RANK", program.rank),
        define("PLACES", program.types.len()),
        define("SINKS", program.sinks.len()),
        define("TYPES", wide(plan::types_word(program))),
        define("SINK(n)", format!("({sinks}0)")),
        define("WORDS", program.plan_words()),
        define("AT_ONCE", at_once(program)),
        define("PROGRAM", program.instructions.iter().map(statement).collect::<String>()),
    ];
    parts.extend(sizes(program.types.len(), program.sinks.len(), program.registers));
    parts
}
