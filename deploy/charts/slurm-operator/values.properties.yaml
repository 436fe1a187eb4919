defaultSlurmImage: {type: string, pattern: "\\{name\\}"}
clusterDomain: {type: string, minLength: 1}
allowTaintKubeNodes: {type: boolean}
allowExternalIPs: {type: boolean}
