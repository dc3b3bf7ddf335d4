class Answer:
    """What one event earns: a block for the model and a line for the user. Either may be ""."""

    def __init__(self, block: str = "", notice: str = "") -> None:
        self.block, self.notice = block, notice

    def tell(self, news: str) -> None:
        self.notice = f"{self.notice} · {news}" if self.notice else f"rembric: {news}"
