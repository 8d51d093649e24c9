const remembered = sessionStorage.getItem("token");
// A remembered token is tried once: the operator's page stores it again if it is right.
sessionStorage.removeItem("token");

if (new URLSearchParams(location.search).has("token")) {
  document.getElementById("problem").hidden = false;
} else if (remembered) {
  location.replace(`operator?${new URLSearchParams({ token: remembered })}`);
}
