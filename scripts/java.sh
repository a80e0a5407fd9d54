# Shared by the scripts that run Java servers and engines. It follows common.sh.

# Fetches one file from Maven Central, given as group:artifact:version[:type[:classifier]], and prints its path.
maven_file() {
  local group artifact version type classifier
  IFS=: read -r group artifact version type classifier <<<"$1"
  local file=$tools/maven/${group//.//}/$artifact/$version/$artifact-$version${classifier:+-$classifier}.${type:-jar}
  [ -f "$file" ] || mvn -q -B dependency:get -Dmaven.repo.local="$tools/maven" -Dtransitive=false -Dartifact="$1" >&2 || return
  echo "$file"
}

# Prints the folder of a Java of at least the given version: the one that TEST_JAVA_HOME names, or one in /usr/lib/jvm.
java_home() {
  local home version
  for home in ${TEST_JAVA_HOME:+"$TEST_JAVA_HOME"} /usr/lib/jvm/*; do
    version=$(sed -n 's/^JAVA_VERSION="\([0-9]*\).*/\1/p' "$home/release" 2>/dev/null) || continue
    [ "${version:-0}" -lt "$1" ] || { echo "$home" && return; }
  done
  echo "Java $1 or later is needed; install it, and name its folder in TEST_JAVA_HOME" >&2
  return 1
}
