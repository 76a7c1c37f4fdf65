"""Control laws: from an estimate to speed set-points."""
