"""From a tree to text: as an expression, or as the vendor's parser dumps it."""

from arrowprof.analysis.metrics.tree import (
    Accumulate,
    Binary,
    Dimension,
    Fold,
    Name,
    Node,
    Number,
    Pick,
    Reduce,
    Select,
    children,
)
from arrowprof.core.errors import UsageError

_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2}
_OPERATOR_NODES = {"+": "ADDITION", "-": "SUBTRACTION", "*": "MULTIPLY", "/": "DIVIDE"}
_DIMENSION_NUMBERS = {
    "2023": ("NONE", "XCC", "SHADER_ENGINE", "AGENT", "PMC_CHANNEL", "CU"),
    "2025": ("NONE", "XCC", "AID", "SHADER_ENGINE", "AGENT", "SHADER_ARRAY", "WGP", "INSTANCE"),
}


def spell(node: Node) -> str:
    """The expression, with the parentheses that the SDK dialect needs to read it back."""
    match node:
        case Number(value):
            return spell_number(value)
        case Name(name):
            return name
        case Binary(operator, left, right):
            level = _PRECEDENCE[operator]
            return f"{_operand(left, level)} {operator} {_operand(right, level + 1)}"
        case Reduce(operand, function, dimensions):
            listed = f",[{','.join(dimensions)}]" if dimensions else ""
            return f"reduce({spell(operand)},{function}{listed})"
        case Select(operand, picks):
            listed = ",".join(f"{pick.dimension}=[{_indices(pick)}]" for pick in picks)
            return f"select({spell(operand)},[{listed}])"
        case Accumulate(counter, resolution):
            return f"accumulate({counter},{resolution})"
        case Fold(function, counter, count):
            return f"{function}({counter},{count})"


def spell_number(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def dump(node: Node, form: str) -> str:
    """The one line that rocprofiler-sdk printed in 2023 or in 2025. It is nearly JSON."""
    is_old = form == "2023"
    if isinstance(node, Fold) or (is_old and isinstance(node, Accumulate)):
        raise UsageError(f"the {form} form has no node for {spell(node)}")
    kind, value = _kind_and_value(node)
    members = {"Type": f'"{kind}_NODE"', "REDUCE_OP": '""'}
    reduced, selected = [], []
    if not is_old:
        members["ACCUMULATE_OP"] = (
            f'"{node.resolution if isinstance(node, Accumulate) else "NONE"}"'
        )
    if value:
        members["Value"] = value
    if isinstance(node, Reduce):
        members["REDUCE_OP"] = f'"{node.function}"'
        # The vendor keeps them in a hash set, which gives back the last one first.
        reduced = [f'"{_number(dimension, form)}"' for dimension in reversed(node.dimensions)]
    if isinstance(node, Select):
        selected = [_dump_pick(pick, form) for pick in node.picks]
    lists = {
        "Counter_Set": [dump(child, form) for child in children(node)],
        "Reduce_Dimension_Set": reduced,
        "Select_Dimension_Set" if is_old else "Select_Dimension_Map": selected,
    }
    members |= {key: f"[{','.join(items)}]" for key, items in lists.items()}
    return "{" + ", ".join(f'"{key}":{text}' for key, text in members.items()) + "}"


def _operand(node: Node, level: int) -> str:
    binds_less = isinstance(node, Binary) and _PRECEDENCE[node.operator] < level
    return f"({spell(node)})" if binds_less else spell(node)


def _indices(pick: Pick) -> str:
    return ",".join(
        str(index) if isinstance(index, int) else f"{index[0]}:{index[1]}" for index in pick.indices
    )


def _kind_and_value(node: Node) -> tuple[str, str | None]:
    match node:
        case Number(value):
            return "NUMBER", spell_number(value)
        case Name(name):
            return "REFERENCE", f'"{name}"'
        case Accumulate(counter):
            return "ACCUMULATE", f'"{counter}"'
        case Binary(operator):
            return _OPERATOR_NODES[operator], None
    return "REDUCE" if isinstance(node, Reduce) else "SELECT", None


def _dump_pick(pick: Pick, form: str) -> str:
    number = _number(pick.dimension, form)
    if form != "2023":
        return f'"{pick.dimension}:"{_indices(pick)}""'
    if not _indices(pick).isdigit():
        raise UsageError("the 2023 form selects one index of a dimension")
    return f'"{number},{_indices(pick)}"'


def _number(dimension: Dimension, form: str) -> int:
    if dimension.name not in _DIMENSION_NUMBERS[form]:
        raise UsageError(f"the {form} form has no {dimension}")
    return _DIMENSION_NUMBERS[form].index(dimension.name)
