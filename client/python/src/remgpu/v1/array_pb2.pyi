from remgpu.v1 import types_pb2 as _types_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ArrayFunction(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ARRAY_FUNCTION_UNSPECIFIED: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_ADD: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_SUBTRACT: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_MULTIPLY: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_DIVIDE: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_FLOOR_DIVIDE: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_REMAINDER: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_FMOD: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_POWER: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_MINIMUM: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_MAXIMUM: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_ATAN2: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_HYPOT: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_COPY_SIGN: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_NEXT_AFTER: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_LOG_ADD_EXP: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_EQUAL: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_NOT_EQUAL: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_LESS: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_LESS_EQUAL: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_GREATER: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_GREATER_EQUAL: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_AND: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_OR: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_XOR: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_SHIFT_LEFT: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_SHIFT_RIGHT: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_COMPLEX: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_RANDOM_BITS: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_WHERE: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_NEGATIVE: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_ABS: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_SIGN: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_NOT: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_FLOOR: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_CEIL: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_TRUNC: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_ROUND: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_SQRT: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_EXP: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_EXPM1: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_LOG: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_LOG1P: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_LOG2: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_LOG10: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_SIN: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_COS: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_TAN: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_ASIN: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_ACOS: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_ATAN: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_SINH: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_COSH: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_TANH: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_ASINH: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_ACOSH: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_ATANH: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_ERF: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_IS_NAN: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_IS_INF: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_IS_FINITE: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_SIGN_BIT: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_REAL: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_IMAG: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_CONJ: _ClassVar[ArrayFunction]
    ARRAY_FUNCTION_SORT_KEY: _ClassVar[ArrayFunction]

class ArrayReduction(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ARRAY_REDUCTION_UNSPECIFIED: _ClassVar[ArrayReduction]
    ARRAY_REDUCTION_SUM: _ClassVar[ArrayReduction]
    ARRAY_REDUCTION_PRODUCT: _ClassVar[ArrayReduction]
    ARRAY_REDUCTION_MIN: _ClassVar[ArrayReduction]
    ARRAY_REDUCTION_MAX: _ClassVar[ArrayReduction]
    ARRAY_REDUCTION_ARG_MIN: _ClassVar[ArrayReduction]
    ARRAY_REDUCTION_ARG_MAX: _ClassVar[ArrayReduction]

class Factorization(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    FACTORIZATION_UNSPECIFIED: _ClassVar[Factorization]
    FACTORIZATION_CHOLESKY: _ClassVar[Factorization]
    FACTORIZATION_LU: _ClassVar[Factorization]
    FACTORIZATION_SOLVE: _ClassVar[Factorization]
    FACTORIZATION_QR: _ClassVar[Factorization]
    FACTORIZATION_SVD: _ClassVar[Factorization]
    FACTORIZATION_EIGH: _ClassVar[Factorization]
    FACTORIZATION_EIG: _ClassVar[Factorization]
    FACTORIZATION_LOG_DETERMINANT: _ClassVar[Factorization]
ARRAY_FUNCTION_UNSPECIFIED: ArrayFunction
ARRAY_FUNCTION_ADD: ArrayFunction
ARRAY_FUNCTION_SUBTRACT: ArrayFunction
ARRAY_FUNCTION_MULTIPLY: ArrayFunction
ARRAY_FUNCTION_DIVIDE: ArrayFunction
ARRAY_FUNCTION_FLOOR_DIVIDE: ArrayFunction
ARRAY_FUNCTION_REMAINDER: ArrayFunction
ARRAY_FUNCTION_FMOD: ArrayFunction
ARRAY_FUNCTION_POWER: ArrayFunction
ARRAY_FUNCTION_MINIMUM: ArrayFunction
ARRAY_FUNCTION_MAXIMUM: ArrayFunction
ARRAY_FUNCTION_ATAN2: ArrayFunction
ARRAY_FUNCTION_HYPOT: ArrayFunction
ARRAY_FUNCTION_COPY_SIGN: ArrayFunction
ARRAY_FUNCTION_NEXT_AFTER: ArrayFunction
ARRAY_FUNCTION_LOG_ADD_EXP: ArrayFunction
ARRAY_FUNCTION_EQUAL: ArrayFunction
ARRAY_FUNCTION_NOT_EQUAL: ArrayFunction
ARRAY_FUNCTION_LESS: ArrayFunction
ARRAY_FUNCTION_LESS_EQUAL: ArrayFunction
ARRAY_FUNCTION_GREATER: ArrayFunction
ARRAY_FUNCTION_GREATER_EQUAL: ArrayFunction
ARRAY_FUNCTION_AND: ArrayFunction
ARRAY_FUNCTION_OR: ArrayFunction
ARRAY_FUNCTION_XOR: ArrayFunction
ARRAY_FUNCTION_SHIFT_LEFT: ArrayFunction
ARRAY_FUNCTION_SHIFT_RIGHT: ArrayFunction
ARRAY_FUNCTION_COMPLEX: ArrayFunction
ARRAY_FUNCTION_RANDOM_BITS: ArrayFunction
ARRAY_FUNCTION_WHERE: ArrayFunction
ARRAY_FUNCTION_NEGATIVE: ArrayFunction
ARRAY_FUNCTION_ABS: ArrayFunction
ARRAY_FUNCTION_SIGN: ArrayFunction
ARRAY_FUNCTION_NOT: ArrayFunction
ARRAY_FUNCTION_FLOOR: ArrayFunction
ARRAY_FUNCTION_CEIL: ArrayFunction
ARRAY_FUNCTION_TRUNC: ArrayFunction
ARRAY_FUNCTION_ROUND: ArrayFunction
ARRAY_FUNCTION_SQRT: ArrayFunction
ARRAY_FUNCTION_EXP: ArrayFunction
ARRAY_FUNCTION_EXPM1: ArrayFunction
ARRAY_FUNCTION_LOG: ArrayFunction
ARRAY_FUNCTION_LOG1P: ArrayFunction
ARRAY_FUNCTION_LOG2: ArrayFunction
ARRAY_FUNCTION_LOG10: ArrayFunction
ARRAY_FUNCTION_SIN: ArrayFunction
ARRAY_FUNCTION_COS: ArrayFunction
ARRAY_FUNCTION_TAN: ArrayFunction
ARRAY_FUNCTION_ASIN: ArrayFunction
ARRAY_FUNCTION_ACOS: ArrayFunction
ARRAY_FUNCTION_ATAN: ArrayFunction
ARRAY_FUNCTION_SINH: ArrayFunction
ARRAY_FUNCTION_COSH: ArrayFunction
ARRAY_FUNCTION_TANH: ArrayFunction
ARRAY_FUNCTION_ASINH: ArrayFunction
ARRAY_FUNCTION_ACOSH: ArrayFunction
ARRAY_FUNCTION_ATANH: ArrayFunction
ARRAY_FUNCTION_ERF: ArrayFunction
ARRAY_FUNCTION_IS_NAN: ArrayFunction
ARRAY_FUNCTION_IS_INF: ArrayFunction
ARRAY_FUNCTION_IS_FINITE: ArrayFunction
ARRAY_FUNCTION_SIGN_BIT: ArrayFunction
ARRAY_FUNCTION_REAL: ArrayFunction
ARRAY_FUNCTION_IMAG: ArrayFunction
ARRAY_FUNCTION_CONJ: ArrayFunction
ARRAY_FUNCTION_SORT_KEY: ArrayFunction
ARRAY_REDUCTION_UNSPECIFIED: ArrayReduction
ARRAY_REDUCTION_SUM: ArrayReduction
ARRAY_REDUCTION_PRODUCT: ArrayReduction
ARRAY_REDUCTION_MIN: ArrayReduction
ARRAY_REDUCTION_MAX: ArrayReduction
ARRAY_REDUCTION_ARG_MIN: ArrayReduction
ARRAY_REDUCTION_ARG_MAX: ArrayReduction
FACTORIZATION_UNSPECIFIED: Factorization
FACTORIZATION_CHOLESKY: Factorization
FACTORIZATION_LU: Factorization
FACTORIZATION_SOLVE: Factorization
FACTORIZATION_QR: Factorization
FACTORIZATION_SVD: Factorization
FACTORIZATION_EIGH: Factorization
FACTORIZATION_EIG: Factorization
FACTORIZATION_LOG_DETERMINANT: Factorization

class ArrayOperand(_message.Message):
    __slots__ = ("buffer", "offset", "shape", "strides")
    BUFFER_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    STRIDES_FIELD_NUMBER: _ClassVar[int]
    buffer: int
    offset: int
    shape: _containers.RepeatedScalarFieldContainer[int]
    strides: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, buffer: _Optional[int] = ..., offset: _Optional[int] = ..., shape: _Optional[_Iterable[int]] = ..., strides: _Optional[_Iterable[int]] = ...) -> None: ...

class ArrayStep(_message.Message):
    __slots__ = ("load", "literal", "position", "apply", "convert", "gather", "search", "sparse_product")
    class Literal(_message.Message):
        __slots__ = ("type", "data", "number")
        TYPE_FIELD_NUMBER: _ClassVar[int]
        DATA_FIELD_NUMBER: _ClassVar[int]
        NUMBER_FIELD_NUMBER: _ClassVar[int]
        type: _types_pb2.DataType
        data: bytes
        number: _types_pb2.Number
        def __init__(self, type: _Optional[_Union[_types_pb2.DataType, str]] = ..., data: _Optional[bytes] = ..., number: _Optional[_Union[_types_pb2.Number, _Mapping]] = ...) -> None: ...
    class Apply(_message.Message):
        __slots__ = ("function", "arguments")
        FUNCTION_FIELD_NUMBER: _ClassVar[int]
        ARGUMENTS_FIELD_NUMBER: _ClassVar[int]
        function: ArrayFunction
        arguments: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, function: _Optional[_Union[ArrayFunction, str]] = ..., arguments: _Optional[_Iterable[int]] = ...) -> None: ...
    class Convert(_message.Message):
        __slots__ = ("value", "type")
        VALUE_FIELD_NUMBER: _ClassVar[int]
        TYPE_FIELD_NUMBER: _ClassVar[int]
        value: int
        type: _types_pb2.DataType
        def __init__(self, value: _Optional[int] = ..., type: _Optional[_Union[_types_pb2.DataType, str]] = ...) -> None: ...
    class Gather(_message.Message):
        __slots__ = ("array", "indices")
        ARRAY_FIELD_NUMBER: _ClassVar[int]
        INDICES_FIELD_NUMBER: _ClassVar[int]
        array: ArrayOperand
        indices: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, array: _Optional[_Union[ArrayOperand, _Mapping]] = ..., indices: _Optional[_Iterable[int]] = ...) -> None: ...
    class Search(_message.Message):
        __slots__ = ("sorted", "value", "right")
        SORTED_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        RIGHT_FIELD_NUMBER: _ClassVar[int]
        sorted: ArrayOperand
        value: int
        right: bool
        def __init__(self, sorted: _Optional[_Union[ArrayOperand, _Mapping]] = ..., value: _Optional[int] = ..., right: bool = ...) -> None: ...
    class SparseProduct(_message.Message):
        __slots__ = ("start", "end", "columns", "values", "dense", "longest_row")
        START_FIELD_NUMBER: _ClassVar[int]
        END_FIELD_NUMBER: _ClassVar[int]
        COLUMNS_FIELD_NUMBER: _ClassVar[int]
        VALUES_FIELD_NUMBER: _ClassVar[int]
        DENSE_FIELD_NUMBER: _ClassVar[int]
        LONGEST_ROW_FIELD_NUMBER: _ClassVar[int]
        start: int
        end: int
        columns: ArrayOperand
        values: ArrayOperand
        dense: ArrayOperand
        longest_row: int
        def __init__(self, start: _Optional[int] = ..., end: _Optional[int] = ..., columns: _Optional[_Union[ArrayOperand, _Mapping]] = ..., values: _Optional[_Union[ArrayOperand, _Mapping]] = ..., dense: _Optional[_Union[ArrayOperand, _Mapping]] = ..., longest_row: _Optional[int] = ...) -> None: ...
    LOAD_FIELD_NUMBER: _ClassVar[int]
    LITERAL_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    APPLY_FIELD_NUMBER: _ClassVar[int]
    CONVERT_FIELD_NUMBER: _ClassVar[int]
    GATHER_FIELD_NUMBER: _ClassVar[int]
    SEARCH_FIELD_NUMBER: _ClassVar[int]
    SPARSE_PRODUCT_FIELD_NUMBER: _ClassVar[int]
    load: ArrayOperand
    literal: ArrayStep.Literal
    position: int
    apply: ArrayStep.Apply
    convert: ArrayStep.Convert
    gather: ArrayStep.Gather
    search: ArrayStep.Search
    sparse_product: ArrayStep.SparseProduct
    def __init__(self, load: _Optional[_Union[ArrayOperand, _Mapping]] = ..., literal: _Optional[_Union[ArrayStep.Literal, _Mapping]] = ..., position: _Optional[int] = ..., apply: _Optional[_Union[ArrayStep.Apply, _Mapping]] = ..., convert: _Optional[_Union[ArrayStep.Convert, _Mapping]] = ..., gather: _Optional[_Union[ArrayStep.Gather, _Mapping]] = ..., search: _Optional[_Union[ArrayStep.Search, _Mapping]] = ..., sparse_product: _Optional[_Union[ArrayStep.SparseProduct, _Mapping]] = ...) -> None: ...

class ArrayOutput(_message.Message):
    __slots__ = ("array", "value", "reduction", "cumulative", "indices")
    ARRAY_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    REDUCTION_FIELD_NUMBER: _ClassVar[int]
    CUMULATIVE_FIELD_NUMBER: _ClassVar[int]
    INDICES_FIELD_NUMBER: _ClassVar[int]
    array: ArrayOperand
    value: int
    reduction: ArrayReduction
    cumulative: bool
    indices: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, array: _Optional[_Union[ArrayOperand, _Mapping]] = ..., value: _Optional[int] = ..., reduction: _Optional[_Union[ArrayReduction, str]] = ..., cumulative: bool = ..., indices: _Optional[_Iterable[int]] = ...) -> None: ...

class EvaluateRequest(_message.Message):
    __slots__ = ("context", "queue", "steps", "outputs", "shape", "axes")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    AXES_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    steps: _containers.RepeatedCompositeFieldContainer[ArrayStep]
    outputs: _containers.RepeatedCompositeFieldContainer[ArrayOutput]
    shape: _containers.RepeatedScalarFieldContainer[int]
    axes: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., steps: _Optional[_Iterable[_Union[ArrayStep, _Mapping]]] = ..., outputs: _Optional[_Iterable[_Union[ArrayOutput, _Mapping]]] = ..., shape: _Optional[_Iterable[int]] = ..., axes: _Optional[_Iterable[int]] = ...) -> None: ...

class EvaluateResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class SortRequest(_message.Message):
    __slots__ = ("context", "queue", "x", "values", "indices", "descending")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    X_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    INDICES_FIELD_NUMBER: _ClassVar[int]
    DESCENDING_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    x: ArrayOperand
    values: ArrayOperand
    indices: ArrayOperand
    descending: bool
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., x: _Optional[_Union[ArrayOperand, _Mapping]] = ..., values: _Optional[_Union[ArrayOperand, _Mapping]] = ..., indices: _Optional[_Union[ArrayOperand, _Mapping]] = ..., descending: bool = ...) -> None: ...

class SortResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class FactorizeRequest(_message.Message):
    __slots__ = ("context", "queue", "factorization", "a", "b", "results")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    FACTORIZATION_FIELD_NUMBER: _ClassVar[int]
    A_FIELD_NUMBER: _ClassVar[int]
    B_FIELD_NUMBER: _ClassVar[int]
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    factorization: Factorization
    a: ArrayOperand
    b: ArrayOperand
    results: _containers.RepeatedCompositeFieldContainer[ArrayOperand]
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., factorization: _Optional[_Union[Factorization, str]] = ..., a: _Optional[_Union[ArrayOperand, _Mapping]] = ..., b: _Optional[_Union[ArrayOperand, _Mapping]] = ..., results: _Optional[_Iterable[_Union[ArrayOperand, _Mapping]]] = ...) -> None: ...

class FactorizeResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class FourierTransformRequest(_message.Message):
    __slots__ = ("context", "queue", "x", "result", "inverse")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    X_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    INVERSE_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    x: ArrayOperand
    result: ArrayOperand
    inverse: bool
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., x: _Optional[_Union[ArrayOperand, _Mapping]] = ..., result: _Optional[_Union[ArrayOperand, _Mapping]] = ..., inverse: bool = ...) -> None: ...

class FourierTransformResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...
