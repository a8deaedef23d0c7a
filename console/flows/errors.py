class StepError(Exception):
    """Why a step, or the connection that it uses, can't go on.

    `message` names the cause for everyone who sees the run, so it quotes no record value. `detail` says the same with
    the values, for those who may see them. Neither ever holds a secret.
    """

    def __init__(self, message: str, *, detail: str = "", connection: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.detail = detail
        self.connection = connection  # its code, when the connection's settings are where to mend this
