"""Lets a result show itself as a table, in a terminal and in a notebook."""


class Displayed:
    def __str__(self) -> str:
        from bellmark.reporting import render

        return render.as_text(self)

    def _repr_html_(self) -> str:
        from bellmark.reporting import render

        return render.as_html(self)
