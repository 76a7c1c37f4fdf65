"""Runs the Structured Text that we export, for want of a compiler.

It knows only what the second edition of IEC 61131-3 allows: no implicit conversion, no arithmetic on bit strings and no
logic on numbers. Types are checked on loading. Overflow and indices out of range fail when run, and REAL has 32 bits.
"""

import copy
import operator
import re
import struct

import tree_sitter
import tree_sitter_iec61131_3_st

BITS = {"BOOL": 1, "BYTE": 8, "WORD": 16, "DWORD": 32}
INTEGERS = {"INT": 16, "DINT": 32}
NUMBERS = {*INTEGERS, "REAL", "TIME", "literal"}
COMPARE = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
LOGIC = {"AND": operator.and_, "OR": operator.or_, "XOR": operator.xor}
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "MOD": operator.mod}
GENERIC = {"MIN": min, "ABS": abs, "LIMIT": lambda low, value, high: min(max(value, low), high)}
TON = {
    "IN": ("BOOL", "var_input"),
    "PT": ("TIME", "var_input"),
    "Q": ("BOOL", "var_output"),
    "ET": ("TIME", "var_output"),
}


class ReturnError(Exception):
    pass


def text(node):
    return node.text.decode()


def field(node, name):
    return node.child_by_field_name(name)


def fitted(kind, value):
    if kind == "REAL":
        return struct.unpack("f", struct.pack("f", value))[0]
    if kind in INTEGERS:
        assert -(1 << INTEGERS[kind] - 1) <= value < 1 << INTEGERS[kind] - 1, f"{value} overflows {kind}"
    return value


def common(node, *kinds):
    """The one type of some operands. An integer literal takes on any integer's or bit string's."""
    typed = set(kinds) - {"literal"}
    assert len(typed) <= 1, f"mixed types {typed} in {text(node)}"
    kind = typed.pop() if typed else "literal"
    assert "literal" not in kinds or kind in {*INTEGERS, *BITS, "literal"} - {"BOOL"}, f"not {kind}: {text(node)}"
    return kind


class Plc:
    """An instance of a block or a program is a dict of its variables. Set `time_ms` to move the timers on."""

    def __init__(self, source):
        root = tree_sitter.Parser(tree_sitter.Language(tree_sitter_iec61131_3_st.language())).parse(source.encode())
        assert not root.root_node.has_error, re.search(r".{0,200}(ERROR|MISSING).{0,200}", str(root.root_node))[0]
        self.time_ms = 0
        self._arrays = {}  # the element type of each
        self._members = {"TON": TON}  # the type and section of each member
        self._initial = {"TON": {"IN": False, "PT": 0, "Q": False, "ET": 0, "since": None}}
        self._initial |= dict.fromkeys([*BITS, *INTEGERS, "TIME"], 0) | {"BOOL": False, "REAL": 0.0}
        self._bodies = {"TON": self._timer}
        for node in root.root_node.named_children:
            if node.type == "type_declaration":
                for definition in (child for child in node.named_children if child.type != "comment"):
                    self._type(field(definition, "definition"), text(field(definition, "name")))
            elif node.type != "comment":
                self._unit(node)

    def new(self, name):
        return copy.deepcopy(self._initial[name])

    def call(self, name, instance, **inputs):
        assert inputs.keys() <= instance.keys()
        instance.update(inputs)
        self._bodies[name](instance)
        return instance

    def _timer(self, timer):
        timer["since"] = (self.time_ms if timer["since"] is None else timer["since"]) if timer["IN"] else None
        timer["ET"] = min(self.time_ms - timer["since"], timer["PT"]) if timer["IN"] else 0
        timer["Q"] = timer["IN"] and timer["ET"] >= timer["PT"]

    def _type(self, node, name=None):
        name = name or text(node)
        if node.type == "array_type":
            bounds, self._arrays[name] = field(node, "range"), text(field(node, "element_type"))
            assert text(field(bounds, "lower")) == "0"
            self._initial[name] = [0] * (int(text(field(bounds, "upper"))) + 1)
        elif node.type == "structure_type_inline":
            fields = [child for child in node.named_children if child.type == "structure_field"]
            kinds = {text(field(child, "name")): self._type(field(child, "type")) for child in fields}
            self._members[name] = {member: (kind, "field") for member, kind in kinds.items()}
            self._initial[name] = {member: self.new(kind) for member, kind in kinds.items()}
        assert name in self._initial, f"{name} is used before it is declared"
        return name

    def _unit(self, node):
        name, scope, initial = text(field(node, "name")), {}, {}
        for section in (child for child in node.named_children if child.type.startswith("var_")):
            for declared in (child for child in section.named_children if child.type == "variable_declaration"):
                variable, kind = text(field(declared, "names")), self._type(field(declared, "type"))
                assert variable.upper() not in {known.upper() for known in (*scope, *self._initial)}, variable
                scope[variable], initial[variable] = (kind, section.type), self.new(kind)
                given = [child for child in declared.children_by_field_name("initial_value") if child.is_named]
                if values := [self._typed(value, {}, self._arrays.get(kind, kind))({}) for value in given]:
                    assert kind not in self._arrays or len(values) == len(initial[variable])
                    initial[variable] = values if kind in self._arrays else values[0]
        if result := field(node, "return_type"):
            scope[name], initial[name] = (text(result), "result"), self.new(text(result))
        body = self._statements(node, "body", scope)

        def run(instance):
            try:
                body(instance)
            except ReturnError:
                return

        self._members[name], self._initial[name], self._bodies[name] = scope, initial, run

    def _statements(self, node, name, scope):
        nodes = [child for child in node.children_by_field_name(name) if child.is_named]
        steps = [self._statement(child, scope) for child in nodes if child.type not in ("empty_statement", "comment")]

        def run(env):
            for step in steps:
                step(env)

        return run

    def _statement(self, node, scope):
        match node.type:
            case "assignment_statement":
                kind, holder, key = self._place(field(node, "left"), scope, writing=True)
                value = self._typed(field(node, "right"), scope, kind)
                return lambda env: operator.setitem(holder(env), key(env), value(env))
            case "if_statement":
                branches = [(self._condition(node, scope), self._statements(node, "consequence", scope))]
                for clause in (child for child in node.named_children if child.type.endswith("_clause")):
                    branches.append((self._condition(clause, scope), self._statements(clause, "body", scope)))

                def run(env):
                    for condition, body in branches:
                        if condition(env):
                            return body(env)
                    return None

            case "for_statement":
                control, body = text(field(node, "control")), self._statements(node, "body", scope)
                first, last = (self._typed(field(node, end), scope, scope[control][0]) for end in ("start", "end"))

                def run(env):
                    for count in range(first(env), last(env) + 1):
                        env[control] = count
                        body(env)

            case "while_statement":
                condition, body = self._condition(node, scope), self._statements(node, "body", scope)

                def run(env):
                    while condition(env):
                        body(env)

            case "return_statement":

                def run(_):
                    raise ReturnError

            case "invocation_statement":
                instance, inputs = text(field(node.named_children[0], "function")), {}
                block = scope[instance][0]
                for argument in field(node.named_children[0], "arguments").named_children:
                    kind, section = self._members[block][text(field(argument, "name"))]
                    assert section == "var_input", text(argument)
                    inputs[text(field(argument, "name"))] = self._typed(field(argument, "value"), scope, kind)
                return lambda env: self.call(block, env[instance], **{name: get(env) for name, get in inputs.items()})
            case _:
                raise NotImplementedError(node.type)
        return run

    def _condition(self, node, scope):
        return self._typed(field(node, "condition"), scope, "BOOL") if node.type != "else_clause" else lambda _: True

    def _place(self, node, scope, writing=False):
        """A variable's type, and functions that give what holds it and its key there."""
        if node.type == "identifier":
            name = text(node)
            assert not (writing and scope[name][1] == "var_input"), f"{name} is an input"
            return scope[name][0], lambda env: env, lambda _: name
        kind, holder = self._expression(field(node, "object"), scope)
        if node.type == "member_access_expression":
            name = text(field(node, "member"))
            kind, section = self._members[kind][name]
            assert section == "field" or (section == "var_output" and not writing), text(node)
            return kind, holder, lambda _: name
        index = self._typed(field(node, "index"), scope, "INT")

        def key(env):
            assert index(env) >= 0, text(node)
            return index(env)

        return self._arrays[kind], holder, key

    def _typed(self, node, scope, wanted):
        kind, value = self._expression(node, scope)
        assert common(node, kind, wanted) == wanted
        if kind == "literal":
            assert wanted not in BITS or 0 <= value({}) < 1 << BITS[wanted], text(node)
            return lambda env: fitted(wanted, value(env))
        return (lambda env: copy.copy(value(env))) if kind in self._arrays or kind in self._members else value

    def _expression(self, node, scope):
        """Its type, and a function of the variables that gives its value."""
        if node.type.endswith("_literal"):
            kind, value = literal(node)
            return kind, lambda _: value
        match node.type:
            case "parenthesized_expression":
                return self._expression(node.named_children[0], scope)
            case "call_expression":
                return self._function(node, scope)
            case "binary_expression":
                return self._binary(node, scope)
            case "unary_expression":
                kind, value = self._expression(field(node, "operand"), scope)
                if text(node).startswith("-"):
                    assert kind in NUMBERS, text(node)
                    return kind, lambda env: -value(env)
                ones = True if kind == "BOOL" else (1 << BITS[kind]) - 1
                return kind, lambda env: value(env) ^ ones
            case "identifier":
                name = text(node)
                return scope[name][0], operator.itemgetter(name)
        kind, holder, key = self._place(node, scope)
        return kind, lambda env: holder(env)[key(env)]

    def _binary(self, node, scope):
        sides = field(node, "left"), field(node, "right")
        sign = node.text[sides[0].end_byte - node.start_byte : sides[1].start_byte - node.start_byte].decode().strip()
        (left_kind, left), (right_kind, right) = (self._expression(side, scope) for side in sides)
        kind = common(node, left_kind, right_kind)
        if sign in COMPARE or sign in LOGIC:
            assert kind in BITS or (kind in NUMBERS and sign in COMPARE), text(node)
            apply = (COMPARE | LOGIC)[sign]
            return "BOOL" if sign in COMPARE else kind, lambda env: apply(left(env), right(env))
        assert kind in NUMBERS, text(node)

        def value(env):
            a, b = left(env), right(env)
            assert sign != "MOD" or a >= 0, f"PLCs differ on the MOD of a negative number: {text(node)}"
            return fitted(kind, ARITHMETIC[sign](a, b) if kind == "REAL" else int(ARITHMETIC[sign](a, b)))

        return kind, value

    def _function(self, node, scope):
        name, arguments = text(field(node, "function")), field(node, "arguments").named_children
        if name in self._bodies:
            inputs = {key: kind for key, (kind, section) in self._members[name].items() if section == "var_input"}
            given = {key: self._typed(one, scope, inputs[key]) for key, one in zip(inputs, arguments, strict=True)}
            start = self._initial[name]
            return self._members[name][name][0], lambda env: self.call(
                name, dict(start), **{key: get(env) for key, get in given.items()}
            )[name]
        if "_TO_" in name:
            source, target = name.split("_TO_")
            (value,) = (self._typed(argument, scope, source) for argument in arguments)
            return target, lambda env: converted(value(env), source, target)
        kinds, values = zip(*(self._expression(argument, scope) for argument in arguments), strict=True)
        if name in ("SHL", "SHR"):
            common(node, kinds[1], "INT")
            shift, ones = operator.lshift if name == "SHL" else operator.rshift, (1 << BITS[kinds[0]]) - 1
            return kinds[0], lambda env: shift(values[0](env), values[1](env)) & ones
        if name == "SEL":
            common(node, kinds[0], "BOOL")
            return common(node, *kinds[1:]), lambda env: values[1 + values[0](env)](env)
        return common(node, *kinds), lambda env: GENERIC[name](*(value(env) for value in values))


def literal(node):
    words = text(node)
    match node.type:
        case "boolean_literal":
            return "BOOL", words == "TRUE"
        case "real_literal":
            return "REAL", fitted("REAL", float(words))
        case "time_literal":
            count, unit = re.fullmatch(r"T#(\d+)(ms|m)", words).groups()
            return "TIME", int(count) * {"ms": 1, "m": 60_000}[unit]
        case "typed_literal":
            return text(field(node, "type")), literal(field(node, "value"))[1]
    return "literal", int(words.replace("16#", "0x"), 0)


def converted(value, source, target):
    if (source, target) == ("DINT", "DWORD"):
        return value & 0xFFFFFFFF
    assert target not in BITS or 0 <= value < 1 << BITS[target], f"{value} does not fit a {target}"
    return fitted(target, value if target == "REAL" else round(value))
