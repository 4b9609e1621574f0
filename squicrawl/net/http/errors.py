"""What libcurl's errors mean to a crawler."""

import errno
import re

import pycurl

from squicrawl.model.reasons import Reason

EXHAUSTED = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM)  # this machine has run out of something

# pycurl has no names for these two.
_E_HTTP2_STREAM = 92
_E_PROXY = 97

_LOST = (pycurl.E_GOT_NOTHING, pycurl.E_SEND_ERROR, pycurl.E_RECV_ERROR, pycurl.E_PARTIAL_FILE)
_HTTP2_ERRORS = (pycurl.E_HTTP2, _E_HTTP2_STREAM)
_NO_ROUTE = (errno.ENETUNREACH, errno.ENETDOWN, errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT)
_UNKNOWN_ISSUER = (2, 20, 21)  # of OpenSSL's X509_V_ERR codes
_ABRUPT_CLOSE = re.compile(r"(?i)unexpected (?:TLS )?eof|SSL_ERROR_SYSCALL")
_SOCKS_REFUSAL = re.compile("User was rejected|No authentication method was acceptable|invalid version in initial")


class TransferError(Exception):
    """What libcurl knows of a transfer that failed. `Client` raises it, and `HttpFetcher` decides whose fault it is."""

    def __init__(self, code: int, message: str, curl: pycurl.Curl, socket_error: int, was_sent: bool) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.was_sent = was_sent  # whether the request left, on the last connection that was tried
        self.os_error: int = socket_error or curl.getinfo(pycurl.OS_ERRNO)
        self.tunnel_status: int = curl.getinfo(pycurl.HTTP_CONNECTCODE)
        self.lacks_issuer = curl.getinfo(pycurl.SSL_VERIFYRESULT) in _UNKNOWN_ISSUER

    @property
    def reason(self) -> Reason:
        if self.was_sent:
            if self.code == pycurl.E_OPERATION_TIMEDOUT:
                return Reason.TIMEOUT
            return Reason.RESET if self.code in _LOST + _HTTP2_ERRORS else Reason.BAD_RESPONSE
        if self.code == pycurl.E_PEER_FAILED_VERIFICATION:
            return Reason.BAD_CERTIFICATE
        if self.code == pycurl.E_SSL_CONNECT_ERROR and not self.os_error and not self.is_abrupt_close:
            return Reason.TLS_FAILED
        if self.code in (pycurl.E_URL_MALFORMAT, pycurl.E_INTERFACE_FAILED):
            return Reason.DOWNLOAD_ERROR
        if self.os_error in _NO_ROUTE:
            return Reason.NO_ROUTE
        return Reason.REFUSED if self.os_error == errno.ECONNREFUSED else Reason.CANNOT_CONNECT

    @property
    def is_abrupt_close(self) -> bool:
        """The server closed a TLS connection without saying so first."""
        return not self.os_error and bool(_ABRUPT_CLOSE.search(self.message))

    @property
    def is_exhaustion(self) -> bool:
        return self.os_error in EXHAUSTED

    @property
    def is_bad_trust_store(self) -> bool:
        return bool(self.code == pycurl.E_SSL_CACERT_BADFILE)

    @property
    def is_refusal_by_proxy(self) -> bool:
        return self.tunnel_status == 407 or (self.code == _E_PROXY and bool(_SOCKS_REFUSAL.search(self.message)))

    @property
    def is_about_framing(self) -> bool:
        """An HTTP/1.0 request, whose answer ends with the connection, would not meet this."""
        return self.code == pycurl.E_BAD_CONTENT_ENCODING or "Content-Length" in self.message

    @property
    def is_about_http2(self) -> bool:
        return self.code in _HTTP2_ERRORS
