//! Asks the compiler what lies behind the names that a program gives its parameters' types.
//!
//! OpenCL reports only the spelling, such as `real*`. So the source is built once more, with empty
//! kernels after it whose required work-group sizes are the answers. Nothing has to run.

use std::collections::BTreeSet;
use std::fmt::Write;

use crate::data_type::DataType;
use crate::program::{Parameter, ParameterKind, Signature, c_type};

/// The types that are told apart, and the extension that some need.
const ELEMENTS: [(&str, Option<&str>); 11] = [
    ("char", None),
    ("uchar", None),
    ("short", None),
    ("ushort", None),
    ("int", None),
    ("uint", None),
    ("long", None),
    ("ulong", None),
    ("float", None),
    ("double", Some("cl_khr_fp64")),
    ("half", None),
];
const WIDTHS: [&str; 6] = ["", "2", "3", "4", "8", "16"];
/// Each answer is a digit in this base, since a compiler may refuse a larger work-group.
const BASE: u64 = 256;

/// A type's name, and whether its size is wanted. What a pointer points to may have none.
type Question = (String, bool);

/// Builds the program with this text after it, and gives the first required work-group size of
/// each of the named kernels.
pub(super) type Probe<'a> = &'a dyn Fn(&str, &[String]) -> Option<Vec<u64>>;

/// Fills in the types and sizes that the driver did not tell. What the compiler does not tell
/// either stays unknown.
pub(super) fn resolve(kernels: &mut [Signature], probe: Probe<'_>) {
    let parameters = kernels.iter().flat_map(|kernel| &kernel.parameters);
    let questions: BTreeSet<_> = parameters.filter_map(question).collect();
    if questions.is_empty() {
        return;
    }
    let mut names = Vec::new();
    let mut asking = String::new();
    for (name, wants_size) in &questions {
        let size = if *wants_size { format!("sizeof({name})") } else { "0".into() };
        for digit in
            [format!("REMGPU_TYPE({name})"), format!("{size} / {BASE}"), format!("{size} % {BASE}")]
        {
            // NVIDIA's compiler has trouble with a kernel that has no parameter.
            let kernel = format!("remgpu_probe_{}", names.len());
            let _ = writeln!(
                asking,
                "__kernel __attribute__((reqd_work_group_size(1 + ({digit}), 1, 1))) void {kernel}(int remgpu_unused) {{}}"
            );
            names.push(kernel);
        }
    }
    // A compiler without Clang's built-in comparison still tells sizes.
    let Some(answers) = probe(&format!("\n\n{}{asking}", type_macro()), &names)
        .or_else(|| probe(&format!("\n\n#define REMGPU_TYPE(type) 0\n{asking}"), &names))
    else {
        return;
    };
    for parameter in kernels.iter_mut().flat_map(|kernel| &mut kernel.parameters) {
        let asked = question(parameter);
        let place = questions.iter().position(|question| Some(question) == asked.as_ref());
        let Some(&[code, high, low]) = place.and_then(|place| answers.chunks(3).nth(place)) else {
            continue;
        };
        if parameter.kind == ParameterKind::Scalar {
            parameter.bytes = Some(high.saturating_sub(1) * BASE + low.saturating_sub(1));
        }
        if let Some((data_type, parts)) = numbered_type(code.saturating_sub(1)) {
            parameter.data_type = Some(data_type);
            parameter.parts = Some(parts);
            parameter.is_alias = true;
        }
    }
}

fn question(parameter: &Parameter) -> Option<Question> {
    let Parameter { type_name, kind, data_type, .. } = parameter;
    let name = type_name.strip_suffix('*').unwrap_or(type_name);
    // Arrays and unnamed structures have spellings that are not valid source.
    let is_name = name.chars().all(|letter| letter.is_alphanumeric() || " _$".contains(letter));
    let is_scalar = *kind == ParameterKind::Scalar;
    let is_pointer = *kind == ParameterKind::Buffer && name != type_name && name != "void";
    (data_type.is_none() && is_name && (is_scalar || is_pointer)).then(|| (name.into(), is_scalar))
}

/// Defines `REMGPU_TYPE(type)` as the type's number, counted from 1, or 0 for any other type.
fn type_macro() -> String {
    let mut text = String::new();
    let mut sum = String::new();
    for (row, (element, extension)) in ELEMENTS.into_iter().enumerate() {
        let mut terms = Vec::new();
        for (column, width) in WIDTHS.into_iter().enumerate() {
            let number = 1 + row * WIDTHS.len() + column;
            // A program may have redefined it, as in `#define double float`.
            let _ = writeln!(text, "#undef {element}{width}");
            let term = format!("{number} * __builtin_types_compatible_p(type, {element}{width})");
            // Vectors of halves exist only on some devices.
            terms.extend((element != "half" || width.is_empty()).then_some(term));
        }
        let define = format!("#define REMGPU_IS_{element}(type)");
        let condition = extension.map_or("1".into(), |name| format!("defined({name})"));
        let terms = terms.join(" + ");
        let _ = writeln!(text, "#if {condition}\n{define} {terms}\n#else\n{define} 0\n#endif");
        let _ = write!(sum, " + REMGPU_IS_{element}(type)");
    }
    format!("{text}#define REMGPU_TYPE(type) 0{sum}\n")
}

fn numbered_type(number: u64) -> Option<(DataType, u64)> {
    let index = usize::try_from(number.checked_sub(1)?).ok()?;
    let (element, _) = ELEMENTS.get(index / WIDTHS.len())?;
    c_type(&format!("{element}{}", WIDTHS[index % WIDTHS.len()]))
}
