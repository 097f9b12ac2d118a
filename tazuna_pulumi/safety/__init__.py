"""The rules, as pure functions of what is remembered, desired and live."""
