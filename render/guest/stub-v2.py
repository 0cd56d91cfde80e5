#part-handler
import os,shutil,ssl,sys,time,urllib.request as r,yaml
U="${url}/boot/${cluster}/${boot_token}"
CA="""${ca}"""
handler_version=2
frequency="always"
def list_types():return["text/x-muster"]
def load(patient):
 said=None
 while 1:
  try:
   x="/etc/muster/proxy";x=os.path.exists(x)and open(x).read().strip()
   b=r.build_opener(r.ProxyHandler({"http":x,"https":x}if x else{}),r.HTTPSHandler(context=ssl.create_default_context(cadata=CA or None))).open(U+"/loader",timeout=30).read()
   if b.endswith(b"\n#end\n"):return b
   raise OSError("cut short")
  except Exception as e:
   if said!=str(e):said=str(e);print("muster: waiting for the loader:",said+("; the clock says "+time.ctime())*("CERTIFICATE"in said),flush=True)
   if not(patient or hasattr(e,"code")):return
   time.sleep(3)
def run(b,cloud):g={};exec(b,g);g["boot_v2"](cloud,U,CA,b)
def handle_part(cloud,kind,*_):
 if kind!="__end__":return
 p=cloud.get_ipath_cur()+"/muster-loader.py"
 b=open(p,"rb").read()if os.path.exists(p)else load(0)
 if b:return run(b,cloud)
 p=cloud.get_ipath_cur("cloud_config");c=yaml.safe_load(open(shutil.copy(p,p+".own")))or{}
 open(p,"w").write("#cloud-config\n"+yaml.safe_dump(dict(c,cloud_init_modules=["bootcmd"])))
 p="/run/systemd/system/cloud-config.service.d";os.makedirs(p,exist_ok=True)
 open(p+"/muster.conf","w").write("[Unit]\nBefore=etcd.service consul.service\n[Service]\nExecStartPre=%s %s\n"%(sys.executable,__file__))
 os.system("systemctl daemon-reload")
if __name__=="__main__":run(load(1),None)
